"""Where a dataset's files are. Their names come from the dataset, so none is trusted."""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PureWindowsPath
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from lerobot_sieve.support.errors import SieveError

LFS_POINTER = b"version https://git-lfs"
MAX_JSON_BYTES = 2**30


@dataclass(frozen=True)
class Origin:
    """What may be published about a source. It holds no local path."""

    name: str
    repo_id: str | None = None
    commit: str | None = None
    is_public: bool = False


def check_name(name: str) -> str:
    windows_view = PureWindowsPath(name)  # It splits on both kinds of slash, and knows drives.
    if not name or windows_view.anchor or ".." in windows_view.parts or "\0" in name:
        raise SieveError(f"The dataset names {name!r}, which reaches outside its folder. Correct its meta/info.json.")
    return name


class Store:
    """A folder."""

    is_remote = False

    def __init__(self, root: Path, origin: Origin | None = None) -> None:
        self.root = root.resolve()
        self.origin = origin or Origin(self.root.name)
        self._allowed = [self.root]
        for snapshots in self.root.parents:
            if snapshots.name == "snapshots" and snapshots.parent.name.startswith("datasets--"):
                self._allowed += [(folder / "blobs").resolve() for folder in snapshots.parents[:2]]

    @cached_property
    def names(self) -> frozenset[str]:
        found = []
        for folder, folders, files in os.walk(self.root, followlinks=True):
            real = Path(folder).resolve()
            if real != Path(folder):
                self._check_inside(real, folder)
                if real in (parent.resolve() for parent in Path(folder).parents):
                    folders.clear()
                    continue
            folders[:] = [name for name in folders if not name.startswith(".")]
            prefix = Path(folder).relative_to(self.root).as_posix()
            found += [f"{prefix}/{name}".removeprefix("./") for name in files if not name.startswith(".")]
        return frozenset(found)

    @property
    def folders(self) -> list[Path]:
        """What must not be written to."""
        return [self.root]

    def fetch(self, names: Iterable[str]) -> None:
        """Have these files ready. A step calls this once with all that it needs."""

    def path(self, name: str) -> Path:
        self.refuse_link_outside(name)
        path = self.root / name
        if not path.is_file():
            raise SieveError(f"{name} is missing")
        if path.stat().st_size < 200 and path.read_bytes().startswith(LFS_POINTER):
            raise SieveError(f"{name} is a Git LFS pointer; run `git lfs pull` in the dataset")
        return path

    def refuse_link_outside(self, name: str) -> None:
        path = self.root / check_name(name)
        self._check_inside(path.resolve(), path)

    def table(self, name: str, columns: Iterable[str] | None = None) -> pa.Table:
        """Those of the columns that the file has."""
        with self._parquet(name) as file:
            present = file.schema_arrow.names
            return file.read(None if columns is None else [c for c in columns if c in present], use_threads=False)

    def schema(self, name: str) -> pa.Schema:
        with self._parquet(name) as file:
            return file.schema_arrow

    def first_row(self, name: str) -> pa.Table:
        with self._parquet(name) as file:
            return pa.Table.from_batches([next(file.iter_batches(batch_size=1))])

    def json(self, name: str) -> dict[str, Any]:
        return self._object(name, self._bytes(name))

    def json_lines(self, name: str) -> list[dict[str, Any]]:
        return [self._object(name, line) for line in self._bytes(name).splitlines() if line.strip(b" \t\xef\xbb\xbf")]

    def _bytes(self, name: str) -> bytes:
        path = self.path(name)
        if path.stat().st_size > MAX_JSON_BYTES:
            raise SieveError(f"{name} is past the limit of 1 GiB for a metadata file.")
        return path.read_bytes()

    def _object(self, name: str, data: bytes) -> dict[str, Any]:
        try:
            value = json.loads(data)
        except (ValueError, RecursionError) as error:
            raise SieveError(f"{name} is not valid JSON ({error}). Repair it, or download it again.") from error
        if not isinstance(value, dict):
            raise SieveError(f"{name} does not hold a JSON object. Repair it, or download it again.")
        return value

    @contextmanager
    def _parquet(self, name: str) -> Iterator[pq.ParquetFile]:
        path = self.path(name)
        try:
            with pq.ParquetFile(path) as file:
                yield file
        except (pa.ArrowException, OSError) as error:
            raise SieveError(f"{name} is not a whole parquet file ({str(error).splitlines()[0]})") from error

    def _check_inside(self, real: Path, shown: Path | str) -> None:
        if not any(real.is_relative_to(folder) for folder in self._allowed):
            raise SieveError(f"{shown} links outside the dataset; put a copy or a hard link in its place")
