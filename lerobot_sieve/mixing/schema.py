"""The columns of a mix, and how a robot's row and a human's each fill them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from lerobot_sieve.dataset.columns import STANDARD_COLUMNS, empty_values
from lerobot_sieve.dataset.features import (
    MAX_MOTION_WIDTH,
    Feature,
    Features,
    camera_keys,
    motion_columns,
)
from lerobot_sieve.dataset.language import LANGUAGE_COLUMNS
from lerobot_sieve.dataset.mix_columns import ACTION, CAMERA_MASK, IS_HUMAN, MASKS, OWN, QUALITY, STATE, WEIGHT
from lerobot_sieve.hands.shared_values import action_groups, state_groups

Columns = dict[str, np.ndarray | pa.Array]


@dataclass(frozen=True)
class MixSchema:
    robot: Features
    robot_modality: dict[str, Any]
    head_camera: str | None
    fingers: np.ndarray
    is_joined: bool
    task_columns: list[str]  # Those of the robot's that point into the task list.

    @cached_property
    def own_columns(self) -> dict[str, list[str]]:
        """The robot's columns that make up its own action, and its own state."""
        found = dict(zip((STATE, ACTION), motion_columns(self.robot, self.robot_modality), strict=True))
        chosen = {key: [key] if key in found[key] else found[key] for key in (ACTION, STATE)}
        return {
            key: names
            for key, names in chosen.items()
            if 0 < sum(self.robot[n].width for n in names) <= MAX_MOTION_WIDTH
        }

    @cached_property
    def renamed(self) -> dict[str, str]:
        """The robot's other columns. A trainer would take a name that starts with action or observation for its own."""
        taken = {*camera_keys(self.robot), *(name for names in self.own_columns.values() for name in names)}
        taken.update(STANDARD_COLUMNS)
        keeps_name = ("sieve.", "annotation.", *LANGUAGE_COLUMNS)
        return {
            name: name if name.startswith(keeps_name) else f"sieve.robot.{name}"
            for name in self.robot
            if name not in taken
        }

    @cached_property
    def groups(self) -> dict[str, dict[str, list[str]]]:
        return {ACTION: action_groups(self.fingers), STATE: state_groups(self.fingers)}

    @cached_property
    def shared_widths(self) -> dict[str, int]:
        return {key: sum(map(len, groups.values())) for key, groups in self.groups.items()}

    @cached_property
    def features(self) -> Features:
        features = {key: self.robot[key] for key in camera_keys(self.robot)}
        for key, groups in self.groups.items():
            names, own = [name for group in groups.values() for name in group], self._own_names(key)
            features[key] = _vector("float32", names + own * self.is_joined)
            if own:
                features[OWN[key]] = _vector(
                    np.result_type(*(self.robot[n].dtype for n in self.own_columns[key]), "float32").name, own
                )
            if self.is_joined:
                features[MASKS[key]] = _vector("bool", names + own)
        features |= {new: self.robot[old] for old, new in self.renamed.items()}
        features |= {CAMERA_MASK: _vector("bool", cameras)} if (cameras := camera_keys(self.robot)) else {}
        scalars = {IS_HUMAN: "bool", WEIGHT: "float32", QUALITY: "float32"}
        return features | {name: Feature(dtype) for name, dtype in scalars.items()}

    @cached_property
    def placeholders(self) -> dict[str, int]:
        columns = [*OWN.values(), *(name for name in self.renamed.values() if name not in self.task_columns)]
        return dict.fromkeys(columns, 0) | (self.shared_widths if self.is_joined else {})

    def modality(self) -> dict[str, Any]:
        """For Isaac-GR00T and starVLA. They apply no mask, so only the shared values are offered."""
        parts: dict[str, Any] = {}
        for kind, key in (("state", STATE), ("action", ACTION)):
            ends = np.cumsum([len(names) for names in self.groups[key].values()]).tolist()
            parts[kind] = {
                name: {"start": s, "end": e} for name, s, e in zip(self.groups[key], [0, *ends], ends, strict=False)
            }
        parts["video"] = {
            key.rpartition(".")[2]: {"original_key": key} for key in camera_keys(self.robot) if key == self.head_camera
        }
        described = {"human.task_description": {"original_key": "task_index"}}
        return parts | {"annotation": self.robot_modality.get("annotation") or described}

    def robot_rows(self, stored: Columns, shared: dict[str, np.ndarray]) -> Columns:
        count = len(shared[ACTION])
        own = {
            key: np.hstack([np.reshape(stored[name], (count, -1)) for name in names])
            for key, names in self.own_columns.items()
        }
        others = {new: stored[old] for old, new in self.renamed.items()}
        return self._rows(
            shared, own, others | {key: stored[key] for key in camera_keys(self.robot) if key in stored}, False
        )

    def human_rows(self, shared: dict[str, np.ndarray], images: Columns, like: Columns, task_index: int) -> Columns:
        """`like` is any robot episode's rows, for the types of the placeholders."""
        count = len(shared[ACTION])
        own = {key: np.zeros((count, self.features[OWN[key]].width)) for key in self.own_columns}
        others: Columns = {}
        for name in self.renamed.values():
            if not isinstance(example := like[name], np.ndarray):
                others[name] = empty_values(example.type, count)
            elif name in self.task_columns:  # At the instruction, or at a fixed label.
                is_instruction = any(word in name for word in ("task", "instruction", "description", "language"))
                others[name] = np.full(
                    (count, *example.shape[1:]), task_index if is_instruction else example[0], example.dtype
                )
            else:
                others[name] = np.zeros((count, *example.shape[1:]), example.dtype)
        return self._rows(shared, own, others | images, True)

    def _rows(
        self, shared: dict[str, np.ndarray], own: dict[str, np.ndarray], others: Columns, is_human: bool
    ) -> Columns:
        count, rows = len(shared[ACTION]), dict(others)
        for key, values in shared.items():
            if key in own:
                rows[OWN[key]] = own[key].astype(self.features[OWN[key]].dtype)
            rows[key] = (
                np.hstack([values, own[key]], dtype=np.float32, casting="unsafe")
                if self.is_joined and key in own
                else values
            )
            if self.is_joined:
                rows[MASKS[key]] = np.tile(
                    (np.arange(rows[key].shape[1]) < values.shape[1]) | (not is_human), (count, 1)
                )
        if cameras := camera_keys(self.robot):
            rows[CAMERA_MASK] = np.tile([key == self.head_camera or not is_human for key in cameras], (count, 1))
        rows[IS_HUMAN] = np.full(count, is_human)
        return {name: rows[name] for name in self.features if name in rows}

    def _own_names(self, key: str) -> list[str]:
        return [
            name
            for column in self.own_columns.get(key, ())
            for name in self.robot[column].value_names or [f"{column}_{at}" for at in range(self.robot[column].width)]
        ]


def _vector(dtype: str, names: list[str]) -> Feature:
    return Feature(dtype, [len(names)], names)
