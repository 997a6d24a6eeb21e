"""Any `datasets.Dataset` with an episode column."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from lerobot_sieve.dataset.columns import from_numpy, is_numeric, to_numpy
from lerobot_sieve.dataset.episodes import Dataset, Episode
from lerobot_sieve.dataset.stores.folder import Origin, Store
from lerobot_sieve.dataset.templates import Template
from lerobot_sieve.support.errors import SieveError, unknown_name
from lerobot_sieve.support.progress import say

if TYPE_CHECKING:
    import datasets

EPISODE_COLUMNS = ("episode_index", "episode_id", "episode", "episode_idx", "trajectory_id", "traj_id", "demo_id")
TASK_COLUMNS = ("task", "language_instruction", "instruction", "prompt")
ROWS_PER_PART = 5000
ASSUMED_FPS = 30


class MemoryStore(Store):
    """Presents runs of whole episodes as if each were a file, with the standard columns filled in."""

    def __init__(self, rows: "datasets.Dataset", parts: dict[str, np.ndarray], standard: dict[str, np.ndarray]) -> None:
        self.rows, self.parts, self.standard = rows, parts, standard
        self.origin = Origin(rows.info.dataset_name or "dataset")
        self.names = frozenset(parts)

    @property
    def folders(self) -> list[Path]:
        return []

    def path(self, name: str) -> Path:
        """An image held by path. The caller built this dataset, so its paths are the caller's own."""
        if not Path(name).is_file():
            raise SieveError(f"{name} is missing")
        return Path(name)

    def table(self, name: str, columns: Iterable[str] | None = None) -> pa.Table:
        return self._take(self.parts[name], columns)

    def schema(self, name: str) -> pa.Schema:
        return self.first_row(name).schema

    def first_row(self, name: str) -> pa.Table:
        return self._take(self.parts[name][:1], None)

    def _take(self, numbers: np.ndarray, columns: Iterable[str] | None) -> pa.Table:
        wanted = {*self.rows.column_names, *self.standard} if columns is None else set(columns)
        stored = [name for name in self.rows.column_names if name in wanted and name not in self.standard]
        table = self.rows.select_columns(stored)[numbers.tolist()] if stored else None
        arrays = {name: table[name] for name in stored} if table is not None else {}
        arrays |= {name: from_numpy(values[numbers]) for name, values in self.standard.items() if name in wanted}
        return pa.table(arrays)


def open_hugging_face(source: "datasets.Dataset", episode_column: str | None, fps: float | None) -> Dataset:
    rows = source.with_format("arrow")
    column = episode_column or next((name for name in EPISODE_COLUMNS if name in rows.column_names), None)
    if column is None or column not in rows.column_names:
        raise unknown_name("episode_column", column, rows.column_names)
    if not len(rows):
        raise SieveError("The dataset has no rows.")

    def values(name: str) -> pa.ChunkedArray:
        return rows.select_columns([name])[:][name]

    numbers, labels = _numbered(values(column), column)
    text_column = next((name for name in TASK_COLUMNS if name in rows.column_names), None)
    if text_column or "task_index" in rows.column_names:
        task_numbers, texts = _numbered(values(text_column or "task_index"), text_column or "task_index")
        tasks = {number: str(text) if text_column else f"task {text}" for number, text in texts.items()}
    else:
        task_numbers, tasks = np.zeros(len(rows), np.int64), {0: ""}

    order = np.argsort(numbers, kind="stable")
    present, starts, lengths = np.unique(numbers[order], return_index=True, return_counts=True)
    files = [f"rows {start // ROWS_PER_PART}" for start in starts]
    file_starts = np.unique(starts // ROWS_PER_PART, return_index=True)[1]
    parts = dict(zip(dict.fromkeys(files), np.split(order, starts[file_starts[1:]]), strict=True))
    episodes = [
        Episode(
            int(index),
            int(length),
            (),
            file,
            extras={} if labels[index] == index else {f"source_{column}": labels[index]},
        )
        for index, length, file in zip(present, lengths, files, strict=True)
    ]
    times = to_numpy(values("timestamp")) if "timestamp" in rows.column_names else None
    rate = fps or _rate(None if times is None else times.ravel()[order], numbers[order])
    hidden = [text_column] if text_column == "task" else []  # lerobot makes this key itself.
    store = MemoryStore(rows.remove_columns(hidden), parts, {"episode_index": numbers, "task_index": task_numbers})
    return Dataset(store, rate, {}, tasks, episodes, data_template=Template("rows {file_index}"), listed=episodes)


def _numbered(column: pa.ChunkedArray, name: str) -> tuple[np.ndarray, dict[int, object]]:
    """Whole numbers stand for themselves. Anything else is numbered as it first appears."""
    if column.null_count:
        raise SieveError(f"The column {name} has empty values. Fill them in, or filter those rows out.")
    values = to_numpy(column) if is_numeric(column.type) else None
    if values is not None and values.size == len(column) and (values % 1 == 0).all() and values.min() >= 0:
        numbers = values.ravel().astype(np.int64)
        return numbers, {int(number): int(number) for number in np.unique(numbers)}
    encoded = column.combine_chunks().dictionary_encode()
    return encoded.indices.to_numpy().astype(np.int64), dict(enumerate(encoded.dictionary.to_pylist()))


def _rate(times: np.ndarray | None, numbers: np.ndarray) -> float:
    if times is not None:
        steps = np.diff(times[np.lexsort((times, numbers))].astype(float))[np.diff(numbers) == 0]
        if len(steps) and np.median(steps) > 0 and round(1 / np.median(steps)) > 0:
            return round(1 / np.median(steps))
    say(f"The rows have no timestamps in seconds, so {ASSUMED_FPS} fps is assumed. Pass fps= to set it.")
    return ASSUMED_FPS
