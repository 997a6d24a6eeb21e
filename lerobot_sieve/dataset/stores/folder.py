"""Read the files of a dataset in a folder. Their names come from the dataset, so none is trusted."""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PureWindowsPath

import pyarrow as pa
import pyarrow.parquet as pq

from lerobot_sieve.support.errors import SieveError
from lerobot_sieve.support.json_types import JsonObject

LFS_POINTER_START = b"version https://git-lfs"
MAX_LFS_POINTER_BYTES = 200  # A pointer has about 130.
MAX_JSON_BYTES = 2**30
BLANKS = b" \t\xef\xbb\xbf"  # With the byte order mark.


@dataclass(frozen=True)
class Origin:
    """What may be published about a source. It holds no local path."""

    name: str
    repo_id: str | None = None
    commit: str | None = None
    is_public: bool = False


def check_name(name: str) -> str:
    """Returns the name of a dataset's file, unless it could reach outside the dataset on any system."""
    windows_view = PureWindowsPath(name)  # It splits on both kinds of slash, and knows drives.
    if not name or windows_view.anchor or ".." in windows_view.parts or "\0" in name:
        raise SieveError(f"The dataset names {name!r}, which reaches outside its folder. Correct its meta/info.json.")
    return name


class Store:
    """A dataset's files, in a folder. Each is asked for by its name, such as `meta/info.json`."""

    is_remote = False

    def __init__(self, root: Path, origin: Origin | None = None) -> None:
        self.root = root.resolve()
        self.origin = origin or Origin(self.root.name)
        self._allowed_folders = [self.root, *_blob_folders(self.root)]

    @cached_property
    def names(self) -> frozenset[str]:
        """Of all its files, except hidden ones."""
        found = []
        for walked, subfolders, files in os.walk(self.root, followlinks=True):
            folder = Path(walked)
            real_folder = folder.resolve()
            if real_folder != folder:
                self._check_inside(real_folder, folder)
                is_loop = any(parent.resolve() == real_folder for parent in folder.parents)
                if is_loop:
                    subfolders.clear()
                    continue
            subfolders[:] = _visible(subfolders)  # os.walk enters only those that are left.
            prefix = folder.relative_to(self.root).as_posix()
            for file in _visible(files):
                found.append(f"{prefix}/{file}".removeprefix("./"))
        return frozenset(found)

    @property
    def folders(self) -> list[Path]:
        """What must not be written to."""
        return [self.root]

    @property
    def identity(self) -> object:
        """Equal for two stores of the same files."""
        return self.root

    def fetch(self, names: Iterable[str]) -> None:
        """Have these files ready. A step calls this once with all that it needs."""

    def path(self, name: str) -> Path:
        """Where the file can be read, or SieveError."""
        self.refuse_link_outside(name)
        path = self.root / name
        if not path.is_file():
            raise SieveError(f"{name} is missing")
        if _is_lfs_pointer(path):
            raise SieveError(f"{name} is a Git LFS pointer; run `git lfs pull` in the dataset")
        return path

    def refuse_link_outside(self, name: str) -> None:
        """A link could otherwise get any file of the user's copied into a result, and published."""
        path = self.root / check_name(name)
        self._check_inside(path.resolve(), path)

    def table(self, name: str, columns: Iterable[str] | None = None) -> pa.Table:
        """A parquet file: all of it, or those of the columns that it has."""
        with self._parquet(name) as file:
            if columns is not None:
                present = file.schema_arrow.names
                columns = [column for column in columns if column in present]
            return file.read(columns, use_threads=False)

    def schema(self, name: str) -> pa.Schema:
        with self._parquet(name) as file:
            return file.schema_arrow

    def first_row(self, name: str) -> pa.Table:
        with self._parquet(name) as file:
            batch = next(file.iter_batches(batch_size=1))
            return pa.Table.from_batches([batch])

    def json(self, name: str) -> JsonObject:
        return _json_object(name, self._json_bytes(name))

    def json_lines(self, name: str) -> list[JsonObject]:
        lines = self._json_bytes(name).splitlines()
        return [_json_object(name, line) for line in lines if line.strip(BLANKS)]

    def _json_bytes(self, name: str) -> bytes:
        path = self.path(name)
        if path.stat().st_size > MAX_JSON_BYTES:
            raise SieveError(f"{name} is past the limit of 1 GiB for a metadata file.")
        return path.read_bytes()

    @contextmanager
    def _parquet(self, name: str) -> Iterator[pq.ParquetFile]:
        path = self.path(name)
        try:
            with pq.ParquetFile(path) as file:
                yield file
        except (pa.ArrowException, OSError) as error:
            reason = str(error).splitlines()[0]
            raise SieveError(f"{name} is not a whole parquet file ({reason})") from error

    def _check_inside(self, real: Path, shown: Path) -> None:
        if not any(real.is_relative_to(folder) for folder in self._allowed_folders):
            raise SieveError(f"{shown} links outside the dataset; put a copy or a hard link in its place")


def _blob_folders(root: Path) -> list[Path]:
    """In a Hub cache, a snapshot's files are links into the `blobs` of its repo, or of the whole cache."""
    found = []
    for folder in root.parents:
        repo = folder.parent
        if folder.name == "snapshots" and repo.name.startswith("datasets--"):
            found.append((repo / "blobs").resolve())
            found.append((repo.parent / "blobs").resolve())
    return found


def _visible(names: list[str]) -> list[str]:
    return [name for name in names if not name.startswith(".")]


def _is_lfs_pointer(path: Path) -> bool:
    return path.stat().st_size < MAX_LFS_POINTER_BYTES and path.read_bytes().startswith(LFS_POINTER_START)


def _json_object(name: str, data: bytes) -> JsonObject:
    try:
        value = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise SieveError(f"{name} is not valid JSON ({error}). Repair it, or download it again.") from error
    if not isinstance(value, dict):
        raise SieveError(f"{name} does not hold a JSON object. Repair it, or download it again.")
    return value
