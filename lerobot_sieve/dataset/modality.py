"""Isaac-GR00T's meta/modality.json, which says what the unnamed values of a column are."""

from dataclasses import dataclass

from lerobot_sieve.support.json_types import JsonObject

USUAL_COLUMNS = {"state": "observation.state", "action": "action"}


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
