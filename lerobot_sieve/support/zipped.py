"""A file inside a zip archive. It is read into memory, and nothing is unpacked onto the disk."""

import zipfile
import zlib
from collections.abc import Hashable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from lerobot_sieve.support.cache import file_stamp
from lerobot_sieve.support.errors import SieveError

MAX_BYTES = 2**31  # Of one file, unpacked. EgoDex's have a few megabytes.
OPEN_ARCHIVES = 16  # EgoDex has seven. Listing one of that size takes about a second.
UNREADABLE = (zipfile.BadZipFile, zlib.error, EOFError, KeyError, NotImplementedError, RuntimeError, OSError)


@dataclass(frozen=True, slots=True)
class Zipped:
    """It holds no open file, so it can be sent to another process."""

    archive: Path
    name: str
    size: int
    crc: int

    def __str__(self) -> str:
        return f"{self.archive}/{self.name}"

    @property
    def listed_checksum(self) -> str:
        return f"{self.size} {self.crc}"

    def read_bytes(self) -> bytes:
        if self.size > MAX_BYTES:
            raise SieveError(f"{self} is past the limit of 2 GiB for a file in an archive")
        try:
            return _opened(self.archive).read(self.name)
        except UNREADABLE as error:
            raise SieveError(f"{self} cannot be unpacked ({error})") from error


def members_of(archive: Path) -> list[Zipped]:
    try:
        entries = _opened(archive).infolist()
    except UNREADABLE as error:
        raise SieveError(f"{archive} is not a whole zip archive. Finish downloading it, or move it away.") from error
    return [Zipped(archive, entry.filename, entry.file_size, entry.CRC) for entry in entries if not entry.is_dir()]


def stamp_of_file(file: Path | Zipped) -> Hashable:
    """Changes whenever the file's content can have."""
    return file_stamp(file) if isinstance(file, Path) else (str(file), file.listed_checksum)


def _opened(archive: Path) -> zipfile.ZipFile:
    return _opened_as_of(archive, file_stamp(archive))


@lru_cache(OPEN_ARCHIVES)
def _opened_as_of(archive: Path, stamp: Hashable) -> zipfile.ZipFile:
    """`stamp` is only part of the cache's key, so that a changed archive is listed again."""
    return zipfile.ZipFile(archive)
