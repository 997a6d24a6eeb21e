"""lerobot's two language columns. Its annotator lets pyarrow infer their types, so these differ from file to file."""

import json

import numpy as np
import pyarrow as pa

from lerobot_sieve.dataset.columns import Column, single
from lerobot_sieve.support.json_types import JsonObject

PERSISTENT = "language_persistent"
EVENTS = "language_events"
LANGUAGE_COLUMNS = (PERSISTENT, EVENTS)
# float32 rounds a time by less than this, for any episode shorter than a quarter of an hour.
ROUNDING_SECONDS = 1e-4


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
    rows = []
    last_stored = None
    entries: list[JsonObject] = []
    for stored in values:
        if last_stored is None or not stored.equals(last_stored):  # Persistent entries repeat in every row.
            entries = [_conformed_entry(entry, row_times, fps) for entry in stored.as_py() or []]
            last_stored = stored
        rows.append(entries)
    return pa.array(rows, language_type(name, pa.string())).cast(language_type(name))


def _conformed_entry(entry: JsonObject, row_times: np.ndarray | None, fps: float) -> JsonObject:
    if entry.get("tool_calls"):
        calls = [call if isinstance(call, str) else json.dumps(call) for call in entry["tool_calls"]]
        entry = entry | {"tool_calls": calls}
    if row_times is not None and entry.get("timestamp") is not None:
        first_row = np.searchsorted(row_times, entry["timestamp"] - ROUNDING_SECONDS)
        entry = entry | {"timestamp": first_row / fps}
    return entry
