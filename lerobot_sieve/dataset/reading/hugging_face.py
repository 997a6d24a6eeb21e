"""Open any `datasets.Dataset` that has an episode column."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from lerobot_sieve.dataset.columns import from_numpy, to_numpy
from lerobot_sieve.dataset.episodes import Dataset, Episode
from lerobot_sieve.dataset.stores.folder import Origin, Store
from lerobot_sieve.dataset.templates import Template
from lerobot_sieve.support.arrays import members_of
from lerobot_sieve.support.errors import SieveError, unknown_name
from lerobot_sieve.support.progress import say

if TYPE_CHECKING:
    import datasets

EPISODE_COLUMNS = ("episode_index", "episode_id", "episode", "episode_idx", "trajectory_id", "traj_id", "demo_id")
TASK_COLUMNS = ("task", "language_instruction", "instruction", "prompt")
ROWS_PER_PART = 5000  # It bounds how many images are in memory at once, and was not tuned.
PART_NAME = Template("rows {file_index}")
ASSUMED_FPS = 30  # lerobot's default for recording.


@dataclass(frozen=True)
class Numbering:
    numbers: np.ndarray  # One for each row.
    labels: dict[int, object]  # What each number stands for.


class MemoryStore(Store):
    """Presents runs of whole episodes as if each were a file, with the standard columns filled in."""

    def __init__(
        self, source: "datasets.Dataset", parts: dict[str, np.ndarray], standard: dict[str, np.ndarray]
    ) -> None:
        self.source = source  # As the user gave it.
        self.origin = Origin(_name_of(source))
        self.names = frozenset(parts)
        self._rows = source.with_format("arrow")
        if "task" in source.column_names:
            self._rows = self._rows.remove_columns("task")  # lerobot makes this key itself.
        self._parts = parts
        self._standard = standard

    @property
    def folders(self) -> list[Path]:
        return []

    @property
    def identity(self) -> object:
        return id(self.source)

    def row_numbers(self, episode: Episode) -> np.ndarray:
        """Where an inspected episode's rows are in the source, in the order of its frames."""
        return self._parts[episode.data_file][np.asarray(episode.rows)]

    def path(self, name: str) -> Path:
        """An image held by path. The caller built this dataset, so its paths are the caller's own."""
        if not Path(name).is_file():
            raise SieveError(f"{name} is missing")
        return Path(name)

    def table(self, name: str, columns: Iterable[str] | None = None) -> pa.Table:
        return self._take(self._parts[name], columns)

    def schema(self, name: str) -> pa.Schema:
        return self.first_row(name).schema

    def first_row(self, name: str) -> pa.Table:
        return self._take(self._parts[name][:1], None)

    def _take(self, row_numbers: np.ndarray, columns: Iterable[str] | None) -> pa.Table:
        wanted = {*self._rows.column_names, *self._standard} if columns is None else set(columns)
        stored = [name for name in self._rows.column_names if name in wanted and name not in self._standard]
        arrays = {}
        if stored:
            table = self._rows.select_columns(stored)[row_numbers.tolist()]
            arrays = {name: table[name] for name in stored}
        for name, values in self._standard.items():
            if name in wanted:
                arrays[name] = from_numpy(values[row_numbers])
        return pa.table(arrays)


def open_hugging_face(source: "datasets.Dataset", episode_column: str | None, fps: float | None) -> Dataset:
    rows = source.with_format("arrow")
    column = episode_column or _first_present(EPISODE_COLUMNS, rows)
    if column is None or column not in rows.column_names:
        raise unknown_name("episode_column", column, rows.column_names)
    if not len(rows):
        raise SieveError("The dataset has no rows.")
    by_episode = _numbered(rows, column)
    by_task = _tasks(rows)

    episodes = []
    members_of_parts: dict[str, list[np.ndarray]] = {}
    rows_so_far = 0
    for members in members_of(by_episode.numbers):
        index = int(by_episode.numbers[members[0]])
        part = PART_NAME.fill(file_index=rows_so_far // ROWS_PER_PART)
        members_of_parts.setdefault(part, []).append(members)
        rows_so_far += len(members)
        label = by_episode.labels[index]
        extras = {} if label == index else {f"source_{column}": label}
        episodes.append(Episode(_name_of(rows), index, len(members), tasks=(), data_file=part, extras=extras))

    rate = fps or _rate(rows, by_episode.numbers)
    parts = {part: np.concatenate(members) for part, members in members_of_parts.items()}
    store = MemoryStore(source, parts, {"episode_index": by_episode.numbers, "task_index": by_task.numbers})
    tasks = {number: str(label) for number, label in by_task.labels.items()}
    return Dataset(store, rate, {}, tasks, episodes, data_template=PART_NAME, listed=episodes)


def _name_of(rows: "datasets.Dataset") -> str:
    return rows.info.dataset_name or "dataset"


def _first_present(names: tuple[str, ...], rows: "datasets.Dataset") -> str | None:
    return next((name for name in names if name in rows.column_names), None)


def _column(rows: "datasets.Dataset", name: str) -> pa.ChunkedArray:
    return rows.select_columns([name])[:][name]


def _tasks(rows: "datasets.Dataset") -> Numbering:
    text_column = _first_present(TASK_COLUMNS, rows)
    if text_column:
        return _numbered(rows, text_column)
    if "task_index" in rows.column_names:
        by_index = _numbered(rows, "task_index")
        return Numbering(by_index.numbers, {number: f"task {label}" for number, label in by_index.labels.items()})
    return Numbering(np.zeros(len(rows), np.int64), {0: ""})


def _numbered(rows: "datasets.Dataset", name: str) -> Numbering:
    """Whole numbers stand for themselves. Anything else is numbered as it first appears."""
    column = _column(rows, name)
    if column.null_count:
        raise SieveError(f"The column {name} has empty values. Fill them in, or filter those rows out.")
    values = to_numpy(column)
    if values is not None and values.size == len(column) and (values % 1 == 0).all() and values.min() >= 0:
        numbers = values.ravel().astype(np.int64)
        return Numbering(numbers, {number: number for number in np.unique(numbers).tolist()})
    encoded = column.combine_chunks().dictionary_encode()
    return Numbering(encoded.indices.to_numpy().astype(np.int64), dict(enumerate(encoded.dictionary.to_pylist())))


def _rate(rows: "datasets.Dataset", episode_numbers: np.ndarray) -> float:
    step = _usual_time_step(rows, episode_numbers)
    if step > 0 and round(1 / step) > 0:
        return round(1 / step)
    say(f"The rows have no timestamps in seconds, so {ASSUMED_FPS} fps is assumed. Pass fps= to set it.")
    return ASSUMED_FPS


def _usual_time_step(rows: "datasets.Dataset", episode_numbers: np.ndarray) -> float:
    """Zero if the rows do not tell."""
    times = to_numpy(_column(rows, "timestamp")) if "timestamp" in rows.column_names else None
    if times is None:
        return 0
    order = np.lexsort((times.ravel(), episode_numbers))
    steps = np.diff(times.ravel()[order].astype(float))
    within_episodes = steps[np.diff(episode_numbers[order]) == 0]
    return float(np.median(within_episodes)) if len(within_episodes) else 0
