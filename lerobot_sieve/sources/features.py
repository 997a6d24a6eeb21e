"""Read meaning out of a dataset's declared features: the names of values, and which columns are motion or cameras."""

import re
from dataclasses import dataclass
from math import prod
from typing import Any

from lerobot_sieve.errors import unknown_name

Features = dict[str, dict[str, Any]]
NUMERIC_DTYPES = ("float", "int", "uint", "bool")
MAX_MOTION_WIDTH = 512
BODY_WORDS = {
    "joint",
    "joints",
    "qpos",
    "eef",
    "ee",
    "tcp",
    "cartesian",
    "proprio",
    "gripper",
    "arm",
    "hand",
    "effector",
}
NOT_MOTION_WORDS = {"environment", "env", "object", "timestamp", "time", "index", "pad", "mask", "sieve", "next"}
FORCE_WORDS = {"effort", "torque", "torques", "force", "current", "load", "tactile", "temperature", "wrench"}
RATE_WORDS = {"vel", "velocity", "velocities", "speed", "acc", "qvel"}
ON_THE_ARM_WORDS = {"wrist", "hand", "gripper", "eye", "arm"}
OVERVIEW_WORDS = {"head", "ego", "egoview", "high", "top", "front", "main", "base", "agentview", "primary"}


@dataclass(frozen=True)
class Channel:
    """One value of one column, with all that the metadata calls it."""

    column: str
    position: int
    name: str | None = None
    group: str | None = None

    def __str__(self) -> str:
        return f"{self.column}:{self.position}" + (f" ({self.name or self.group})" if self.name or self.group else "")


def words(text: str) -> set[str]:
    return {word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", text)}


def width_of(feature: dict[str, Any]) -> int:
    return prod(feature.get("shape") or [1])


def listed_names(feature: dict[str, Any]) -> list[str]:
    """From any of the forms that `names` takes."""

    def flattened(names: object) -> list[str]:
        if isinstance(names, dict):
            is_positions = all(isinstance(value, int) for value in names.values())
            return sorted(names, key=names.__getitem__) if is_positions else flattened(list(names.values()))
        return [name for part in names for name in flattened(part)] if isinstance(names, list) else [str(names)]

    return flattened(feature["names"]) if feature.get("names") else []


def value_names(feature: dict[str, Any]) -> list[str] | None:
    """The names, if there is one for each value."""
    names = listed_names(feature)
    return names if names and len(names) == width_of(feature) else None


def channels_of(column: str, features: Features, modality: dict[str, Any]) -> list[Channel]:
    width, groups = width_of(features[column]), dict[int, str]()
    for _, group, key, part in modality_parts(modality, features):
        if key == column:
            groups |= dict.fromkeys(range(width)[part], group)
    names = value_names(features[column])
    return [Channel(column, at, names[at] if names else None, groups.get(at)) for at in range(width)]


def modality_parts(modality: dict[str, Any], features: Features) -> list[tuple[str, str, str, slice]]:
    """(state or action, group, column, positions) for each entry of GR00T's modality.json."""
    parts = []
    for kind, usual in (("state", "observation.state"), ("action", "action")):
        for group, entry in modality.get(kind, {}).items():
            column = entry.get("original_key") or usual
            if column in features:
                parts.append((kind, group, column, slice(int(entry["start"]), int(entry["end"]))))
    return parts


def motion_columns(features: Features, modality: dict[str, Any]) -> tuple[list[str], list[str]]:
    """The columns that hold the robot's own state, and those that hold its actions."""
    found: dict[str, list[str]] = {"state": [], "action": []}
    declared = {column: kind for kind, _, column, _ in modality_parts(modality, features)}
    for column, feature in features.items():
        said = words(column)
        if not feature["dtype"].startswith(NUMERIC_DTYPES) or not 0 < width_of(feature) <= MAX_MOTION_WIDTH:
            continue
        if column in declared:
            found[declared[column]].append(column)
        elif _is_not_motion(column, feature["dtype"]):
            continue
        elif said & {"action", "actions", "command"}:
            found["action"].append(column)
        elif said & {"state", "states"} or said & BODY_WORDS:
            found["state"].append(column)
    return found["state"], found["action"]


def _is_not_motion(column: str, dtype: str) -> bool:
    """Rates and whole numbers count only as commands, or as a gripper."""
    said, is_command = words(column), column.startswith("action")
    is_label = not dtype.startswith("float") and "gripper" not in said
    return bool(said & (NOT_MOTION_WORDS | FORCE_WORDS)) or (not is_command and (is_label or bool(said & RATE_WORDS)))


def camera_keys(features: Features) -> list[str]:
    return [key for key, feature in features.items() if feature["dtype"] in ("video", "image")]


def is_depth_map(feature: dict[str, Any]) -> bool:
    """Whether lerobot reads it as distances."""
    info = feature.get("info") or {}
    return bool(info.get("is_depth_map") or info.get("video.is_depth_map"))


def is_depth(key: str, feature: dict[str, Any]) -> bool:
    """Depth is also stored as ordinary grey or coloured pictures."""
    return is_depth_map(feature) or "depth" in key.lower()


def channel_count(camera: dict[str, Any]) -> int:
    """As lerobot's loader gives them."""
    return 1 if is_depth_map(camera) else min(camera["shape"][0], camera["shape"][-1], 3)


def choose_camera(features: Features, asked: str | None) -> str | None:
    """A colour camera that overlooks the scene, since one on a wrist sees little of the task."""
    cameras = camera_keys(features)
    if asked is None:

        def demerits(key: str) -> tuple[bool, ...]:
            return is_depth(key, features[key]), bool(words(key) & ON_THE_ARM_WORDS), not words(key) & OVERVIEW_WORDS

        return min(cameras, key=demerits, default=None)
    if asked.lower() == "none":
        return None
    matches = [key for key in cameras if key == asked] or [key for key in cameras if key.endswith(f".{asked}")]
    if len(matches) != 1:
        raise unknown_name("--camera", asked, [*cameras, "none"])
    return matches[0]
