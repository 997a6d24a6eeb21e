"""A folder whose zip archives are read in place, as if each had been unpacked where it lies."""

import hashlib
import zlib
from functools import cached_property
from pathlib import Path, PurePosixPath

from lerobot_sieve.dataset.stores.file_identity import sha256_of, stamp_of
from lerobot_sieve.dataset.stores.folder import Store
from lerobot_sieve.support.zipped import Zipped, members_of

MAC_METADATA = "__MACOSX"


class WithArchives:
    """The files of a store, and those in its archives. Where a file is there unpacked as well, that one is read."""

    def __init__(self, store: Store) -> None:
        self.store = store

    @cached_property
    def names(self) -> frozenset[str]:
        return self.store.names.union(self._zipped) if self._zipped else self.store.names

    def file(self, name: str) -> Path | Zipped:
        return self._zipped.get(name) or self.store.path(name)

    def stamp(self, name: str) -> str:
        """See `stamp_of`. An archive lists a checksum of each file, so a copy of it has the same stamps."""
        return self._zipped[name].listed_checksum if name in self._zipped else stamp_of(self.store, name)

    def is_zipped(self, name: str) -> bool:
        return name in self._zipped

    def checksum(self, name: str) -> str:
        """As an archive lists it."""
        if name in self._zipped:
            return self._zipped[name].listed_checksum
        content = self.store.path(name).read_bytes()
        return f"{len(content)} {zlib.crc32(content)}"

    def sha256(self, name: str) -> str:
        if name in self._zipped:
            return hashlib.sha256(self._zipped[name].read_bytes()).hexdigest()
        return sha256_of(self.store, name)

    @cached_property
    def _zipped(self) -> dict[str, Zipped]:
        """An archive on the Hub would have to be downloaded whole just to be listed, so those are left alone."""
        archives = [] if self.store.is_remote else [name for name in self.store.names if name.lower().endswith(".zip")]
        zipped: dict[str, Zipped] = {}
        for archive in sorted(archives):
            for member in members_of(self.store.path(archive)):
                name = _unpacked_name(PurePosixPath(archive), member.name)
                if name is not None and name not in self.store.names:
                    zipped.setdefault(name, member)
        return zipped


def _unpacked_name(archive: PurePosixPath, member: str) -> str | None:
    """None for a hidden file. Archives that have no folder of their own at the top each get one, lest they clash."""
    parts = [part for part in member.split("/") if part not in ("", ".")]
    if any(part.startswith(".") or part == MAC_METADATA for part in parts):
        return None
    has_top_folder = parts[0] == archive.stem or len(parts) > 2
    return "/".join([*archive.parent.parts, *([] if has_top_folder else [archive.stem]), *parts])
