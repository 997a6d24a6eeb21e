"""Make a folder appear whole or not at all.

A new folder is written beside its place, and renamed. An empty folder that exists cannot be replaced: it may be a
mount point or a shell's working directory, and Windows renames nothing over another. So its contents are written
in a hidden folder inside it, and moved up with the metadata last.
"""

import json
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4

from lerobot_sieve.support.errors import SieveError, abridged

WORKSPACE = ".lerobot-sieve.partial"
CONTENTS = "contents"
JOURNAL = "moving.json"  # Lists the contents, from just before the first is moved up.
# Readers take a folder for a dataset by meta/info.json, and for a result of mining by recipe.json.
MOVED_LAST = ("meta", "recipe.json")
# What Linux, macOS and Windows put in a fresh volume, or in a folder that has been looked at.
SYSTEM_ENTRIES = {
    "lost+found",
    ".DS_Store",
    ".fseventsd",
    ".Spotlight-V100",
    ".Trashes",
    "$RECYCLE.BIN",
    "desktop.ini",
    "System Volume Information",
}


def check_apart(folder: Path, sources: Iterable[Path], flag: str) -> None:
    for source in sources:
        if folder.resolve().is_relative_to(source.resolve()) or source.resolve().is_relative_to(folder.resolve()):
            raise SieveError(
                f"{flag}: {folder} overlaps {source}, which is never written to. Choose a folder outside it."
            )


def check_destination(folder: Path, sources: Iterable[Path], flag: str) -> Path:
    """Refuse a folder that overlaps a source, holds anything, or cannot be written. Returns it with `~` expanded."""
    folder = folder.expanduser()
    check_apart(folder, sources, flag)
    try:
        _check_vacant(folder, flag)
        _try_writing(folder.resolve(), flag)
    except OSError as error:
        remedy = "Choose another folder, or check its permissions and free space."
        raise SieveError(f"{flag}: cannot write to {folder} ({error.strerror}). {remedy}") from error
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
    """A hidden folder whose contents become the destination's on success. A killed run's are cleared by the next.

    Close every file in it before leaving the block, because Windows moves no folder that holds an open file.
    """
    folder = check_destination(folder, sources, flag).resolve()
    with _workspace(folder) as workspace:
        _check_vacant(folder, flag)  # Another run may have finished before this one had the lock.
        contents = workspace / CONTENTS
        contents.mkdir()
        yield contents
        if folder.exists():
            _move_up(workspace, folder, flag)
        else:
            contents.rename(folder)


@contextmanager
def _workspace(folder: Path) -> Iterator[Path]:
    """A folder that no other run uses, on the destination's file system."""
    workspace = folder / WORKSPACE
    if not folder.exists():
        workspace = folder.with_name(f".{folder.name}.partial")
    workspace.mkdir(parents=True, exist_ok=True)
    try:
        with exclusively(workspace / "lock", folder):
            _clear(workspace, folder)
            try:
                yield workspace
            finally:
                _clear(workspace, folder)
                with suppress(OSError):  # Windows cannot delete a held lock. There, releasing it does.
                    (workspace / "lock").unlink()
    finally:
        with suppress(OSError):  # It is not empty if another run holds the lock.
            workspace.rmdir()


def _move_up(workspace: Path, folder: Path, flag: str) -> None:
    contents = workspace / CONTENTS
    entries = sorted(contents.iterdir(), key=lambda entry: (entry.name in MOVED_LAST, entry.name))
    if taken := [entry.name for entry in entries if (folder / entry.name).exists()]:
        raise SieveError(f"{flag}: {abridged(taken)} appeared in {folder} during this run. Choose a new folder.")
    names = [name for entry in entries for name in _names_under(entry)]
    draft = workspace / f"{JOURNAL}.partial"
    draft.write_text(json.dumps(names), encoding="utf-8")
    draft.replace(workspace / JOURNAL)
    for entry in entries:
        entry.rename(folder / entry.name)


def _clear(workspace: Path, folder: Path) -> None:
    """Discard unfinished work, in an order that is safe to interrupt."""
    for entry in _half_moved(workspace, folder):
        entry.rename(workspace / CONTENTS / entry.name)
    (workspace / JOURNAL).unlink(missing_ok=True)
    (workspace / f"{JOURNAL}.partial").unlink(missing_ok=True)
    shutil.rmtree(workspace / CONTENTS, ignore_errors=True)


def _half_moved(workspace: Path, folder: Path) -> list[Path]:
    """What a run had moved up when it stopped short. An entry that holds anyone else's file is not among these."""
    if not (workspace / JOURNAL).exists() or not any((workspace / CONTENTS).iterdir()):
        return []
    written = set(json.loads((workspace / JOURNAL).read_bytes()))
    moved = [entry for entry in folder.iterdir() if not (workspace / CONTENTS / entry.name).exists()]
    return [entry for entry in moved if entry.name in written and written.issuperset(_names_under(entry))]


def _names_under(entry: Path) -> list[str]:
    return [path.relative_to(entry.parent).as_posix() for path in (entry, *entry.rglob("*"))]


def _check_vacant(folder: Path, flag: str) -> None:
    if not folder.exists():
        return
    if not folder.is_dir():
        raise SieveError(f"{flag}: {folder} already exists as a file. Choose a new or empty folder.")
    names = {entry.name for entry in folder.iterdir() if not entry.name.startswith(WORKSPACE)}
    leftovers = {entry.name for entry in _half_moved(folder / WORKSPACE, folder)}
    if held := sorted(names - leftovers - SYSTEM_ENTRIES):
        raise SieveError(
            f"{flag}: {folder} already exists, and holds {abridged(held, 3)}. Choose a new or empty folder."
        )


def _try_writing(folder: Path, flag: str) -> None:
    """Only trying tells: `os.access` ignores Windows's permissions, and many network drives'."""
    nearest = next((path for path in (folder, *folder.parents) if path.exists()), folder)
    if nearest.is_file():
        raise SieveError(f"{flag}: {nearest} is a file. Choose a path inside a folder.")
    trial = nearest / f"{WORKSPACE}-{uuid4().hex}"
    trial.mkdir()
    trial.rmdir()
