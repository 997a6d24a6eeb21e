"""Isaac-GR00T's meta/modality.json, which says what the unnamed values of a column are."""

from collections.abc import Mapping
from dataclasses import dataclass

from lerobot_sieve.support.json_types import JsonObject

USUAL_COLUMNS = {"state": "observation.state", "action": "action"}
KEY_PREFIXES = {"video": "observation.images.", "annotation": "annotation."}  # Before the name of an entry.


@dataclass(frozen=True)
class ValueGroup:
    name: str  # Such as left_arm.
    kind: str  # "state" or "action".
    column: str
    positions: slice


def value_groups(modality: JsonObject) -> list[ValueGroup]:
    groups = []
    for kind, usual_column in USUAL_COLUMNS.items():
        for name, entry in modality.get(kind, {}).items():
            column = entry.get("original_key") or usual_column
            groups.append(ValueGroup(name, kind, column, slice(int(entry["start"]), int(entry["end"]))))
    return groups


def modality_of_columns(modality: JsonObject, new_keys: Mapping[str, str]) -> JsonObject:
    """With only the entries of these columns. `new_keys` gives the key that each is to have, which may be its own."""
    narrowed = dict(modality)
    for kind in (*USUAL_COLUMNS, *KEY_PREFIXES):
        if not isinstance(modality.get(kind), dict):
            continue
        narrowed[kind] = {}
        for name, entry in modality[kind].items():
            if not isinstance(entry, dict):
                continue
            key = entry.get("original_key") or USUAL_COLUMNS.get(kind) or KEY_PREFIXES[kind] + name
            new_key = key if key == "task_index" else new_keys.get(key)
            if new_key is not None:
                narrowed[kind][name] = entry if new_key == key else entry | {"original_key": new_key}
    return narrowed
