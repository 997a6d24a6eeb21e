"""Read meaning out of a dataset's declared features: the names of values, and which columns are motion or cameras."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from math import prod
from typing import Any, NamedTuple

from lerobot_sieve.dataset.modality import value_groups
from lerobot_sieve.support.errors import unknown_name
from lerobot_sieve.support.json_types import JsonObject

FEATURE_KEYS = ("dtype", "shape", "names", "info", "video_info")
UNKNOWN_SIZE = -1
NUMERIC_DTYPES = ("float", "int", "uint", "bool")
MAX_MOTION_WIDTH = 512  # A humanoid has under a hundred joints. A column as wide as this holds an embedding or a scan.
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
        label = self.name or self.group
        place = f"{self.column}:{self.position}"
        return f"{place} ({label})" if label else place


class MotionColumns(NamedTuple):
    states: list[str]
    actions: list[str]


def words(text: str) -> set[str]:
    """Of a name in snake_case, camelCase or dotted.form."""
    return {word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", text)}


def channels_of(column: str, features: Features, modality: JsonObject) -> list[Channel]:
    positions = range(features[column].width)
    group_at: dict[int, str] = {}
    for group in value_groups(modality):
        if group.column == column:
            group_at |= dict.fromkeys(positions[group.positions], group.name)
    name_at = dict(enumerate(features[column].value_names or ()))
    return [Channel(column, position, name_at.get(position), group_at.get(position)) for position in positions]


def motion_columns(features: Features, modality: JsonObject) -> MotionColumns:
    """The columns that hold the robot's own state, and those that hold its actions."""
    declared_kinds = {group.column: group.kind for group in value_groups(modality)}
    found = MotionColumns(states=[], actions=[])
    for column, feature in features.items():
        if not feature.dtype.startswith(NUMERIC_DTYPES) or not 0 < feature.width <= MAX_MOTION_WIDTH:
            continue
        kind = declared_kinds.get(column) or _kind_by_name(column, feature.dtype)
        if kind == "state":
            found.states.append(column)
        elif kind == "action":
            found.actions.append(column)
    return found


def _kind_by_name(column: str, dtype: str) -> str | None:
    said = words(column)
    if said & (NOT_MOTION_WORDS | FORCE_WORDS):
        return None
    # Rates and whole numbers count only as commands, or as a gripper.
    is_label = not dtype.startswith("float") and "gripper" not in said
    if (is_label or said & RATE_WORDS) and not column.startswith("action"):
        return None
    if said & {"action", "actions", "command"}:
        return "action"
    if said & ({"state", "states"} | BODY_WORDS):
        return "state"
    return None


def camera_keys(features: Features) -> list[str]:
    return [key for key, feature in features.items() if feature.dtype in ("video", "image")]


def is_depth(key: str, feature: Feature) -> bool:
    """Depth is also stored as ordinary grey or coloured pictures."""
    return feature.is_depth_map or "depth" in key.lower()


def colour_cameras(features: Features) -> list[str]:
    return [key for key in camera_keys(features) if not is_depth(key, features[key])]


def choose_camera(features: Features, asked: str | None) -> str | None:
    """A colour camera that overlooks the scene, since one on a wrist sees little of the task."""
    cameras = camera_keys(features)
    if asked is None:
        return min(cameras, key=lambda key: _drawbacks(key, features[key]), default=None)
    if asked.lower() == "none":
        return None
    if asked in cameras:
        return asked
    matches = [key for key in cameras if key.endswith(f".{asked}")]
    if len(matches) != 1:
        raise unknown_name("--camera", asked, [*cameras, "none"])
    return matches[0]


def _drawbacks(key: str, camera: Feature) -> tuple[bool, bool, bool]:
    """The worst first."""
    is_on_the_arm = bool(words(key) & ON_THE_ARM_WORDS)
    is_overview = bool(words(key) & OVERVIEW_WORDS)
    return is_depth(key, camera), is_on_the_arm, not is_overview
