"""lerobot's two language columns. Its annotator lets pyarrow infer their types, so these differ from file to file."""

import json
from collections.abc import Callable, Mapping

import numpy as np
import pyarrow as pa

from lerobot_sieve.dataset.columns import Column, from_numpy, single
from lerobot_sieve.support.json_types import JsonObject

PERSISTENT = "language_persistent"
EVENTS = "language_events"
LANGUAGE_COLUMNS = (PERSISTENT, EVENTS)
# float32 rounds a time by less than this, for any episode shorter than a quarter of an hour.
ROUNDING_SECONDS = 1e-4

Entries = list[JsonObject]  # Of one row.


def language_type(name: str, call_type: pa.DataType | None = None) -> pa.DataType:
    """As lerobot.datasets.language has it."""
    fields = [pa.field("role", pa.string(), nullable=False), ("content", pa.string()), ("style", pa.string())]
    if name == PERSISTENT:
        fields.append(pa.field("timestamp", pa.float32(), nullable=False))
    fields += [("camera", pa.string()), ("tool_calls", pa.list_(call_type or pa.json_()))]
    return pa.list_(pa.struct(fields))


def conformed_language(name: str, column: Column, row_times: np.ndarray | None, fps: float) -> pa.Array:
    """In lerobot's own type, with an empty list where a row says nothing.

    If the rows' timestamps are to move onto the frame grid from `row_times`, each entry's moves with its row.
    """
    values = single(column)
    must_move = name == PERSISTENT and row_times is not None
    if values.type == language_type(name) and not values.null_count and not must_move:
        return values
    rows = _changed_rows(values, lambda entries: [_conformed_entry(entry, row_times, fps) for entry in entries])
    return _as_column(name, rows)


def with_cameras_renamed(name: str, conformed: pa.Array, new_keys: Mapping[str, str]) -> pa.Array:
    def renamed(entries: Entries) -> Entries:
        return [entry | {"camera": new_keys.get(entry["camera"], entry["camera"])} for entry in entries]

    return _as_column(name, _changed_rows(conformed, renamed))


def retimed_persistent(conformed: pa.Array, positions: np.ndarray, fps: float) -> pa.Array:
    """The rows at these positions, with each entry in force from the first of them at which it was."""
    kept = conformed.take(from_numpy(positions))
    return _as_column(PERSISTENT, _changed_rows(kept, lambda entries: _in_force(entries, positions, fps)))


def retimed_events(conformed: pa.Array, positions: np.ndarray) -> pa.Array:
    """The rows at these positions. What was said in another row moves to the next of them, or else to the last.

    What is said about a camera's picture goes with that picture. A row takes no second event of one kind, since
    lerobot could not choose between them.
    """
    recorded = conformed.to_pylist()
    rows = [recorded[position] for position in positions]
    for position in np.setdiff1d(np.arange(len(recorded)), positions)[::-1]:
        row = rows[min(np.searchsorted(positions, position), len(rows) - 1)]
        taken = {_kind_of(event) for event in row}
        row += [event for event in recorded[position] if not event["camera"] and _kind_of(event) not in taken]
    return _as_column(EVENTS, rows)


def _in_force(entries: Entries, positions: np.ndarray, fps: float) -> Entries:
    """An entry goes if it begins after the last kept row, or if another of its kind has replaced it by then."""
    first_rows = np.searchsorted(positions / fps, [entry["timestamp"] - ROUNDING_SECONDS for entry in entries]).tolist()
    latest: dict[tuple[object, ...], float] = {}
    for entry, row in zip(entries, first_rows, strict=True):
        place = (row, *_kind_of(entry))
        latest[place] = max(entry["timestamp"], latest.get(place, -np.inf))
    return [
        entry | {"timestamp": row / fps}
        for entry, row in zip(entries, first_rows, strict=True)
        if row < len(positions) and entry["timestamp"] == latest[row, *_kind_of(entry)]
    ]


def _kind_of(entry: JsonObject) -> tuple[object, ...]:
    return entry["style"], entry["role"], entry["camera"]


def _changed_rows(values: pa.Array, change: Callable[[Entries], Entries]) -> list[Entries]:
    rows = []
    last_stored = None
    entries: Entries = []
    for stored in values:
        if last_stored is None or not stored.equals(last_stored):  # Persistent entries repeat in every row.
            entries = change(stored.as_py() or [])
            last_stored = stored
        rows.append(entries)
    return rows


def _as_column(name: str, rows: list[Entries]) -> pa.Array:
    return pa.array(rows, language_type(name, pa.string())).cast(language_type(name))


def _conformed_entry(entry: JsonObject, row_times: np.ndarray | None, fps: float) -> JsonObject:
    if entry.get("tool_calls"):
        calls = [call if isinstance(call, str) else json.dumps(call) for call in entry["tool_calls"]]
        entry = entry | {"tool_calls": calls}
    if row_times is not None and entry.get("timestamp") is not None:
        first_row = np.searchsorted(row_times, entry["timestamp"] - ROUNDING_SECONDS)
        entry = entry | {"timestamp": first_row / fps}
    return entry
