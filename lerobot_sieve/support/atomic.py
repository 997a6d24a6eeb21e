"""Make a folder or a file appear whole or not at all.

A new folder is written beside its place, and renamed. An empty folder that exists cannot be replaced: it may be a
mount point or a shell's working directory, and Windows renames nothing over another. So its contents are written
in a hidden folder inside it, and moved up with the metadata last.
"""

import json
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from uuid import uuid4

from lerobot_sieve.support.errors import SieveError, abridged

WORKSPACE = ".lerobot-sieve.partial"
# In a workspace:
LOCK = "lock"
CONTENTS = "contents"
JOURNAL = "moving.json"  # Lists the contents, from just before the first is moved up.
JOURNAL_DRAFT = f"{JOURNAL}.partial"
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
    """Refuse a folder that lies in a source or holds one. `flag` names the folder in the error."""
    real_folder = folder.resolve()
    for source in sources:
        real_source = source.resolve()
        if real_folder.is_relative_to(real_source) or real_source.is_relative_to(real_folder):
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


def first_free(folder: Path) -> Path:
    """This folder if it is new or empty, or else the first such one of FOLDER-2, FOLDER-3 and so on."""
    folder = folder.expanduser()
    named = folder.resolve() if folder.name in ("", "..") else folder  # "." has no name to number.
    for number in count(2):
        with suppress(SieveError):
            _check_vacant(folder, "")
            break
        folder = named.with_name(f"{named.name}-{number}")
    return folder


@contextmanager
def exclusively(lock_file: Path, what: Path) -> Iterator[None]:
    """Hold the lock for the block, or refuse at once because another run is writing `what`."""
    from filelock import FileLock, Timeout

    try:
        lock = FileLock(lock_file).acquire(timeout=0)
    except Timeout as error:
        raise SieveError(f"Another run is writing {what}. Wait for it, or choose another folder.") from error
    with lock:
        yield


@contextmanager
def staged_file(path: Path) -> Iterator[Path]:
    """A hidden name beside `path`. The file written there replaces `path` on success."""
    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_name(f".{uuid4().hex}")
    try:
        yield unfinished
        unfinished.replace(path)
    finally:
        unfinished.unlink(missing_ok=True)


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
        with exclusively(workspace / LOCK, folder):
            _clear(workspace, folder)
            try:
                yield workspace
            finally:
                _clear(workspace, folder)
                with suppress(OSError):  # Windows cannot delete a held lock. There, releasing it does.
                    (workspace / LOCK).unlink()
    finally:
        with suppress(OSError):  # It is not empty if another run holds the lock.
            workspace.rmdir()


def _move_up(workspace: Path, folder: Path, flag: str) -> None:
    entries = sorted((workspace / CONTENTS).iterdir(), key=_moving_order)
    taken = [entry.name for entry in entries if (folder / entry.name).exists()]
    if taken:
        raise SieveError(f"{flag}: {abridged(taken)} appeared in {folder} during this run. Choose a new folder.")
    _write_journal(workspace, entries)
    for entry in entries:
        entry.rename(folder / entry.name)


def _moving_order(entry: Path) -> tuple[bool, str]:
    return entry.name in MOVED_LAST, entry.name


def _write_journal(workspace: Path, entries: list[Path]) -> None:
    names = []
    for entry in entries:
        names.extend(_names_under(entry))
    draft = workspace / JOURNAL_DRAFT
    draft.write_text(json.dumps(names), encoding="utf-8")
    draft.replace(workspace / JOURNAL)


def _clear(workspace: Path, folder: Path) -> None:
    """Discard unfinished work, in an order that is safe to interrupt."""
    for entry in _half_moved(workspace, folder):
        entry.rename(workspace / CONTENTS / entry.name)
    (workspace / JOURNAL).unlink(missing_ok=True)
    (workspace / JOURNAL_DRAFT).unlink(missing_ok=True)
    shutil.rmtree(workspace / CONTENTS, ignore_errors=True)


def _half_moved(workspace: Path, folder: Path) -> list[Path]:
    """What a run had moved up when it stopped short. An entry that holds anyone else's file is not among these."""
    journal = workspace / JOURNAL
    contents = workspace / CONTENTS
    stopped_short = journal.exists() and any(contents.iterdir())
    if not stopped_short:
        return []
    written = set(json.loads(journal.read_bytes()))
    moved = []
    for entry in folder.iterdir():
        was_moved = entry.name in written and not (contents / entry.name).exists()
        if was_moved and written.issuperset(_names_under(entry)):
            moved.append(entry)
    return moved


def _names_under(entry: Path) -> list[str]:
    """The entry and all that it holds, relative to its parent."""
    paths = [entry, *entry.rglob("*")]
    return [path.relative_to(entry.parent).as_posix() for path in paths]


def _check_vacant(folder: Path, flag: str) -> None:
    if not folder.exists():
        return
    if not folder.is_dir():
        raise SieveError(f"{flag}: {folder} already exists as a file. Choose a new or empty folder.")
    names = {entry.name for entry in folder.iterdir() if not entry.name.startswith(WORKSPACE)}
    leftovers = {entry.name for entry in _half_moved(folder / WORKSPACE, folder)}
    held = sorted(names - leftovers - SYSTEM_ENTRIES)
    if held:
        raise SieveError(
            f"{flag}: {folder} already exists, and holds {abridged(held, 3)}. Choose a new or empty folder."
        )


def _try_writing(folder: Path, flag: str) -> None:
    """Only trying tells: `os.access` ignores Windows's permissions, and many network drives'."""
    nearest = _nearest_existing(folder)
    if nearest.is_file():
        raise SieveError(f"{flag}: {nearest} is a file. Choose a path inside a folder.")
    trial = nearest / f"{WORKSPACE}-{uuid4().hex}"
    trial.mkdir()
    trial.rmdir()


def _nearest_existing(folder: Path) -> Path:
    for path in (folder, *folder.parents):
        if path.exists():
            return path
    return folder  # It is on a drive that does not exist.
