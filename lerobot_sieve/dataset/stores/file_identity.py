"""Tell whether a source's file is still the one that was read before."""

import hashlib
import os
from collections.abc import Hashable
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import lru_cache
from pathlib import Path
from threading import Lock

from lerobot_sieve.dataset.stores.folder import Store
from lerobot_sieve.support.cache import file_stamp
from lerobot_sieve.support.errors import SieveError

REMEMBERED_FILES = 256  # Neighbouring episodes share a video file, and at most 16 threads read at once.
_listing_lock = Lock()  # So that the threads ask the Hub for one listing between them.


def stamp_of(store: Store, name: str) -> str:
    """Costs no read, and changes whenever the content can have. A copy has another; a moved folder keeps it."""
    if store.is_remote:
        return str(store.origin.commit)
    try:
        status = os.stat(f"{store.root}/{name}")  # Not file_stamp: a Path for each of a corpus's files is slow.
    except OSError:
        return "missing"
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def sha256_of(store: Store, name: str) -> str:
    """The Hub lists this hash for large files, so those are not downloaded for it."""
    if store.is_remote and not (store.root / name).exists():
        with _listing_lock:
            listed = _listed_hashes(store)
        if name in listed:
            return listed[name]
    path = store.path(name)
    return _hashed(path, file_stamp(path))


def unless_unreadable(store: Store) -> AbstractContextManager[None]:
    """Skips a local file that cannot be read. Trouble in reaching the Hub says nothing of a file, so it is raised."""
    if store.is_remote:
        return nullcontext()
    return suppress(SieveError, OSError)


@lru_cache(REMEMBERED_FILES)
def _hashed(path: Path, stamp: Hashable) -> str:
    """`stamp` is only part of the cache's key, so that a changed file is read again."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@lru_cache(1)
def _listed_hashes(store: Store) -> dict[str, str]:
    from lerobot_sieve.dataset.stores.hub_files import list_files

    files = list_files(str(store.origin.repo_id), str(store.origin.commit))
    return {name: file.sha256 for name, file in files.items() if file.sha256}
