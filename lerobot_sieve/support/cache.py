"""A store of computed bytes, keyed by a digest of everything that they depend on.

SQLite makes each write atomic, so a killed run, a full disk or a second run on the same cache loses nothing.
"""

import os
import sqlite3
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from xxhash import xxh3_128

from lerobot_sieve.support.errors import SieveError

LOCK_TIMEOUT_SECONDS = 600  # Not tuned. It is meant to outlast any write by another run.


def hugging_face_home() -> Path:
    """As huggingface_hub finds it, without the cost of importing that."""
    user_cache = Path(os.environ.get("XDG_CACHE_HOME", "~/.cache"))
    return Path(os.environ.get("HF_HOME", user_cache / "huggingface")).expanduser()


def cache_folder(chosen: str | Path | None) -> Path:
    """`chosen` is the value of --cache_dir."""
    if chosen:
        return Path(chosen).expanduser()
    return hugging_face_home() / "lerobot-sieve"


def digest(*parts: object) -> bytes:
    """Bytes are hashed as they are, and anything else by its repr."""
    total = xxh3_128()
    for part in parts:
        data = part if isinstance(part, bytes) else repr(part).encode()
        total.update(len(data).to_bytes(8))  # So that ("ab", "c") is not ("a", "bc").
        total.update(data)
    return total.digest()


def file_stamp(path: Path) -> tuple[str, int, int, int]:
    """Changes whenever the file's content can have. Unlike the modification time, ctime cannot be set back."""
    status = path.stat()
    return str(path), status.st_size, status.st_mtime_ns, status.st_ctime_ns


class Cache:
    """The file `<name>.sqlite` in the cache folder, read like a dict. An entry is never replaced."""

    def __init__(self, folder: str | Path | None, name: str) -> None:
        self.path = cache_folder(folder) / f"{name}.sqlite"
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self._reading = threading.Lock()  # Threads that share a connection also share its prepared statements.
        with self._explained():
            self._database = sqlite3.connect(self.path, timeout=LOCK_TIMEOUT_SECONDS, check_same_thread=False)
            self._database.execute("CREATE TABLE IF NOT EXISTS entries (key BLOB PRIMARY KEY, value BLOB)")

    def close(self) -> None:
        self._database.close()

    def __contains__(self, key: bytes) -> bool:
        with self._explained():
            row = self._database.execute("SELECT 1 FROM entries WHERE key = ?", (key,)).fetchone()
        return row is not None

    def __getitem__(self, key: bytes) -> bytes:
        value = self.get(key)
        if value is None:
            raise KeyError(key)
        return value

    def get(self, key: bytes) -> bytes | None:
        with self._explained(), self._reading:
            row = self._database.execute("SELECT value FROM entries WHERE key = ?", (key,)).fetchone()
        if row is None:
            return None
        return row[0]

    def update(self, entries: Iterable[tuple[bytes, bytes]]) -> None:
        """Store these keys and values, all or none."""
        ready = list(entries)  # Computing them must not hold the lock.
        with self._explained(), self._database:
            self._database.executemany("INSERT OR IGNORE INTO entries VALUES (?, ?)", ready)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            remedy = "Free some disk, delete that file, or pass another --cache_dir."
            raise SieveError(f"Cannot use the cache {self.path}: {error}. {remedy}") from error
