"""Read meaning out of a dataset's declared features: the names of values, and which columns are motion or cameras."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from math import prod
from typing import Any

from lerobot_sieve.support.errors import unknown_name
from lerobot_sieve.support.json_types import JsonObject

FEATURE_KEYS = ("dtype", "shape", "names", "info", "video_info")
UNKNOWN_SIZE = -1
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
class Feature:
    """One column or camera, as meta/info.json declares it."""

    dtype: str
    shape: list[int] = field(default_factory=lambda: [1])
    names: object = None  # In whichever form it was stored; see `listed_names`.
    info: JsonObject = field(default_factory=dict)  # Of a camera: its codec, whether it is depth, and so on.
    others: JsonObject = field(default_factory=dict)  # Keys that mean nothing to us, but that lerobot compares.

    @staticmethod
    def from_json(declared: Mapping[str, Any]) -> "Feature":
        stored_shape = declared.get("shape") or [1]
        sizes = stored_shape if isinstance(stored_shape, list) else [stored_shape]
        info = {**(declared.get("video_info") or {}), **(declared.get("info") or {})}
        others = {key: value for key, value in declared.items() if key not in FEATURE_KEYS}
        shape = [int(size or UNKNOWN_SIZE) for size in sizes]
        return Feature(str(declared["dtype"]), shape, declared.get("names"), info, others)

    def to_json(self) -> JsonObject:
        declared = {"dtype": self.dtype, "shape": self.shape, "names": self.names}
        return declared | ({"info": self.info} if self.info else {}) | self.others

    @property
    def width(self) -> int:
        return prod(self.shape)

    @property
    def listed_names(self) -> list[str]:
        return _flattened_names(self.names) if self.names else []

    @property
    def value_names(self) -> list[str] | None:
        """The names, if there is one for each value."""
        names = self.listed_names
        return names if names and len(names) == self.width else None

    @property
    def is_depth_map(self) -> bool:
        """Whether lerobot reads it as distances."""
        return bool(self.info.get("is_depth_map") or self.info.get("video.is_depth_map"))

    @property
    def channel_count(self) -> int:
        """Of a camera, as lerobot's loader gives them."""
        return 1 if self.is_depth_map else min(self.shape[0], self.shape[-1], 3)


Features = dict[str, Feature]


def _flattened_names(names: object) -> list[str]:
    """From a list, a nested list, lists under keys such as "motors", positions under names, or one string."""
    if isinstance(names, list):
        return [name for part in names for name in _flattened_names(part)]
    if not isinstance(names, dict):
        return [str(names)]
    if all(isinstance(position, int) for position in names.values()):
        return sorted(names, key=names.__getitem__)
    return _flattened_names(list(names.values()))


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


def channels_of(column: str, features: Features, modality: dict[str, Any]) -> list[Channel]:
    width, groups = features[column].width, dict[int, str]()
    for _, group, key, part in modality_parts(modality, features):
        if key == column:
            groups |= dict.fromkeys(range(width)[part], group)
    names = features[column].value_names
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
        if not feature.dtype.startswith(NUMERIC_DTYPES) or not 0 < feature.width <= MAX_MOTION_WIDTH:
            continue
        if column in declared:
            found[declared[column]].append(column)
        elif _is_not_motion(column, feature.dtype):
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
    return [key for key, feature in features.items() if feature.dtype in ("video", "image")]


def is_depth(key: str, feature: Feature) -> bool:
    """Depth is also stored as ordinary grey or coloured pictures."""
    return feature.is_depth_map or "depth" in key.lower()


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
