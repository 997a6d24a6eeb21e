"""What one pass over a data file shows: the type of each column, and which rows are which episode's."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from lerobot_sieve.dataset import columns
from lerobot_sieve.dataset.episodes import RAGGED, Episode
from lerobot_sieve.dataset.stores.folder import Store
from lerobot_sieve.support.errors import SieveError


@dataclass(frozen=True)
class ColumnType:
    """Beside lerobot's dtypes there are two more: "json" for a type that it lacks, and "null" for no value at all."""

    dtype: str
    shape: tuple[int, ...] = (1,)

    @property
    def is_ragged(self) -> bool:
        return list(self.shape) == RAGGED


@dataclass(frozen=True)
class Scan:
    row_count: int
    types: dict[str, ColumnType]  # Of all but the standard columns.
    standard: dict[str, np.ndarray]  # The values of those standard columns that the file has.
    rows_of: dict[int, np.ndarray]  # By episode index. Empty if nothing says whose the rows are.

    def task_indices(self, episode: Episode) -> np.ndarray | None:
        if "task_index" not in self.standard:
            return None
        rows = episode.rows
        if isinstance(rows, range):  # Indexing by a range goes element by element.
            return self.standard["task_index"][rows.start : rows.stop]
        return self.standard["task_index"][rows]


def scan_file(store: Store, name: str, listed: list[Episode]) -> Scan:
    """`listed` are the episodes that the metadata puts in this file. Only the columns of numbers are read."""
    schema = store.schema(name)
    numbers = store.table(name, [field.name for field in schema if columns.is_numeric(field.type)])
    types = {}
    standard = {}
    for field in schema:
        values = None
        if columns.is_numeric(field.type):
            values = columns.to_exact_numpy(numbers[field.name])
        if field.name in columns.STANDARD_COLUMNS:
            standard[field.name] = _one_number_a_row(values, name, field.name)
        elif values is not None:
            types[field.name] = ColumnType(values.dtype.name, values.shape[1:] or (1,))
        else:
            types[field.name] = _type_without_one_shape(field.type)
    row_count = len(numbers) if numbers.num_columns else len(store.table(name))
    if "episode_index" in standard:
        rows_of = _rows_by_value(standard["episode_index"])
    else:
        rows_of = _rows_by_listed_lengths(listed, row_count)
    return Scan(row_count, types, standard, rows_of)


def _one_number_a_row(values: np.ndarray | None, file: str, column: str) -> np.ndarray:
    if values is None or values.size != len(values) or not np.isfinite(columns.nulls_as_nan(values)).all():
        raise SieveError(f"{file}: {column} is not a finite number in every row")
    return values.flatten()


def _type_without_one_shape(kind: pa.DataType) -> ColumnType:
    is_flat_list = columns.is_list(kind) and not columns.is_list(kind.value_type)
    if is_flat_list and columns.is_numeric(kind):
        return ColumnType(columns.dtype_name(kind), tuple(RAGGED))
    if pa.types.is_null(kind):
        return ColumnType("null")
    if columns.is_image(kind):
        return ColumnType("image")
    if columns.is_bytes(kind):
        return ColumnType("binary")
    if columns.is_text(kind):
        return ColumnType("string")
    return ColumnType("json")


def _rows_by_value(episode_indices: np.ndarray) -> dict[int, np.ndarray]:
    order = np.argsort(episode_indices, kind="stable")
    present, starts = np.unique(episode_indices[order], return_index=True)
    return dict(zip(map(int, present), np.split(order, starts[1:]), strict=False))


def _rows_by_listed_lengths(listed: list[Episode], row_count: int) -> dict[int, np.ndarray]:
    """A file with no episode column is shared out in order, if the lengths add up to it."""
    if sum(episode.length for episode in listed) != row_count:
        return {}
    rows_of = {}
    start = 0
    for episode in listed:
        rows_of[episode.index] = np.arange(start, start + episode.length)
        start += episode.length
    return rows_of
