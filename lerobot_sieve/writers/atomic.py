"""Make a folder appear whole or not at all."""

import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from lerobot_sieve.errors import SieveError


def check_apart(folder: Path, sources: Iterable[Path], flag: str) -> None:
    for source in sources:
        if folder.resolve().is_relative_to(source.resolve()) or source.resolve().is_relative_to(folder.resolve()):
            raise SieveError(
                f"{flag}: {folder} overlaps {source}, which is never written to. Choose a folder outside it."
            )


def check_destination(folder: Path, sources: Iterable[Path], flag: str) -> Path:
    folder = folder.expanduser()
    check_apart(folder, sources, flag)
    if folder.exists() and not (folder.is_dir() and not any(folder.iterdir())):
        raise SieveError(f"{flag}: {folder} already exists. Choose a new folder, or remove that one.")
    nearest = next(parent for parent in folder.resolve().parents if parent.exists())
    if not nearest.is_dir():
        raise SieveError(f"{flag}: {nearest} is a file. Choose a path inside a folder.")
    return folder


@contextmanager
def exclusively(lock_file: Path, what: Path) -> Iterator[None]:
    from filelock import FileLock, Timeout

    try:
        lock = FileLock(lock_file).acquire(timeout=0)
    except Timeout as error:
        raise SieveError(f"Another run is writing {what}. Wait for it, or choose another folder.") from error
    with lock:
        yield


@contextmanager
def staged(folder: Path, sources: Iterable[Path], flag: str) -> Iterator[Path]:
    """A hidden folder beside the destination, renamed on success. A killed run's is cleared by the next."""
    folder = check_destination(folder, sources, flag).resolve()
    workspace = folder.with_name(f".{folder.name}.partial")
    workspace.mkdir(parents=True, exist_ok=True)
    with exclusively(workspace / "lock", folder):
        staging = workspace / "contents"
        shutil.rmtree(staging, ignore_errors=True)
        staging.mkdir()
        try:
            yield staging
            staging.rename(check_destination(folder, (), flag))
        finally:
            shutil.rmtree(workspace, ignore_errors=True)
