"""The columns of a mix. rows.py fills them.

    the robot's cameras                      as they were
    action, observation.state                the shared values; in the joined layout, then the robot's own
    sieve.robot_action, sieve.robot_state    the robot's own values
    sieve.action_mask, sieve.state_mask      which values are real; only in the joined layout
    the robot's other columns                most as sieve.robot.<name>
    sieve.camera_mask                        which cameras show something real
    sieve.is_human, sieve.weight, sieve.quality

Wherever only a robot has a value, a human's row has a placeholder.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lerobot_sieve.dataset.columns import STANDARD_COLUMNS
from lerobot_sieve.dataset.features import MAX_MOTION_WIDTH, Feature, Features, camera_keys, motion_columns
from lerobot_sieve.dataset.language import LANGUAGE_COLUMNS
from lerobot_sieve.dataset.mix_columns import ACTION, CAMERA_MASK, IS_HUMAN, MASKS, OWN, QUALITY, STATE, WEIGHT
from lerobot_sieve.hands.shared_values import action_groups, state_groups
from lerobot_sieve.support.json_types import JsonObject

KEPT_PREFIXES = ("sieve.", "annotation.", *LANGUAGE_COLUMNS)


@dataclass(frozen=True, kw_only=True)
class MotionColumn:
    """The mix's action or its state."""

    key: str  # ACTION or STATE.
    shared_groups: dict[str, list[str]]  # The names of the shared values, by the part of a hand that they are of.
    own: Features  # The robot's columns that together make its own values. There may be none.

    @property
    def shared_names(self) -> list[str]:
        names = []
        for group in self.shared_groups.values():
            names += group
        return names

    @cached_property
    def own_names(self) -> list[str]:
        names = []
        for column, feature in self.own.items():
            by_position = [f"{column}_{position}" for position in range(feature.width)]
            names += feature.value_names or by_position
        return names

    @cached_property
    def own_dtype(self) -> str:
        """The narrowest that holds them all, and at least float32."""
        dtypes = [feature.dtype for feature in self.own.values()]
        return np.result_type(*dtypes, "float32").name

    def features(self, is_joined: bool) -> Features:
        names = self.shared_names
        if is_joined:
            names = names + self.own_names
        features = {self.key: _vector("float32", names)}
        if self.own:
            features[OWN[self.key]] = _vector(self.own_dtype, self.own_names)
        if is_joined:
            features[MASKS[self.key]] = _vector("bool", names)
        return features

    def group_ranges(self) -> JsonObject:
        """Where each group of shared values lies, as modality.json gives it."""
        ranges = {}
        start = 0
        for group, names in self.shared_groups.items():
            ranges[group] = {"start": start, "end": start + len(names)}
            start += len(names)
        return ranges


@dataclass(frozen=True, kw_only=True)
class MixSchema:
    robot: Features
    robot_modality: JsonObject
    task_columns: list[str]  # Those of the robot's that point into the task list.
    head_camera: str | None
    fingers: np.ndarray  # (2, 5): those that the robot has.
    is_joined: bool

    @cached_property
    def cameras(self) -> list[str]:
        return camera_keys(self.robot)

    @cached_property
    def action(self) -> MotionColumn:
        _, actions = motion_columns(self.robot, self.robot_modality)
        return MotionColumn(key=ACTION, shared_groups=action_groups(self.fingers), own=self._own(ACTION, actions))

    @cached_property
    def state(self) -> MotionColumn:
        states, _ = motion_columns(self.robot, self.robot_modality)
        return MotionColumn(key=STATE, shared_groups=state_groups(self.fingers), own=self._own(STATE, states))

    @cached_property
    def renamed(self) -> dict[str, str]:
        """The mix's name for each of the robot's other columns.

        A trainer would take a column whose name starts with action or observation for its own.
        """
        placed = {*STANDARD_COLUMNS, *self.cameras, *self.action.own, *self.state.own}
        return {name: _name_in_mix(name) for name in self.robot if name not in placed}

    @cached_property
    def features(self) -> Features:
        features = {key: self.robot[key] for key in self.cameras}
        features.update(self.action.features(self.is_joined))
        features.update(self.state.features(self.is_joined))
        for old_name, new_name in self.renamed.items():
            features[new_name] = self.robot[old_name]
        if self.cameras:
            features[CAMERA_MASK] = _vector("bool", self.cameras)
        features[IS_HUMAN] = Feature("bool")
        features[WEIGHT] = Feature("float32")
        features[QUALITY] = Feature("float32")
        return features

    @property
    def shared_widths(self) -> dict[str, int]:
        return {ACTION: len(self.action.shared_names), STATE: len(self.state.shared_names)}

    @property
    def placeholders(self) -> dict[str, int]:
        """For each column that humans cannot fill, the position from which their values are placeholders."""
        others = [name for name in self.renamed.values() if name not in self.task_columns]
        placeholders = dict.fromkeys([*OWN.values(), *others], 0)
        if self.is_joined:
            placeholders.update(self.shared_widths)
        return placeholders

    def modality(self) -> JsonObject:
        """For Isaac-GR00T and starVLA. They apply no mask, so only the shared values and the head camera are listed."""
        video = {}
        if self.head_camera is not None:
            short_name = self.head_camera.rpartition(".")[2]
            video[short_name] = {"original_key": self.head_camera}
        usual_annotation = {"human.task_description": {"original_key": "task_index"}}
        return {
            "state": self.state.group_ranges(),
            "action": self.action.group_ranges(),
            "video": video,
            "annotation": self.robot_modality.get("annotation") or usual_annotation,
        }

    def _own(self, key: str, columns: list[str]) -> Features:
        """The robot's column of the usual name if it has one, and otherwise all of these, unless they are too wide."""
        if key in columns:
            columns = [key]
        own = {name: self.robot[name] for name in columns}
        if sum(feature.width for feature in own.values()) > MAX_MOTION_WIDTH:
            return {}
        return own


def _name_in_mix(name: str) -> str:
    if name.startswith(KEPT_PREFIXES):
        return name
    return f"sieve.robot.{name}"


def _vector(dtype: str, names: list[str]) -> Feature:
    return Feature(dtype, [len(names)], names)
