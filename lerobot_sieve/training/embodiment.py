"""All that stands between a robot and a policy that was trained on the joined layout.

It is plain JSON, so that a checkpoint can carry it and the mix is needed no longer.
"""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import TypedDict
from xml.etree import ElementTree

import numpy as np

from lerobot_sieve.dataset.features import Feature
from lerobot_sieve.dataset.mix_columns import ACTION, OWN, STATE
from lerobot_sieve.dataset.recipes import DATASET_RECIPE, MANIFEST_FOLDER, StoredHands, StoredJointOrder, read_recipe
from lerobot_sieve.hands.calibration import robot_tracks
from lerobot_sieve.hands.hand_columns import HandColumns, find_hand_columns
from lerobot_sieve.hands.joint_order import JointOrder
from lerobot_sieve.hands.kinematics import Kinematics
from lerobot_sieve.hands.recordings import Recording
from lerobot_sieve.hands.robots import parse_robot
from lerobot_sieve.hands.shared_values import shared_state
from lerobot_sieve.mining.geometry import ROBOT_PRESET, ROBOT_URDF
from lerobot_sieve.support.errors import SieveError

ANY_FPS = 1  # A single frame has no rate.


class Geometry(TypedDict):
    preset: str  # The text of the file.
    urdf: str
    joint_order: StoredJointOrder | None  # Format 1 records none: its rows were computed in the preset's order.


class Embodiment(TypedDict):
    shared_widths: dict[str, int]  # Of the action and of the state, as are the robot's own.
    own_widths: dict[str, int]
    state_columns: list[str]  # Those of the robot's that make its own state, side by side.
    fingers: list[list[bool]]
    geometry: Geometry | None  # If the hands come from joint angles.
    stored_hands: StoredHands | None  # If not, unless it was mined in format 1.


def embodiment_of(mix_root: Path) -> Embodiment:
    recipe = read_recipe(mix_root / DATASET_RECIPE, ("mix",), "Give the folder of a mix.")
    manifest = mix_root / MANIFEST_FOLDER
    geometry = None
    if (manifest / ROBOT_URDF).is_file():
        preset, urdf = ((manifest / name).read_text(encoding="utf-8") for name in (ROBOT_PRESET, ROBOT_URDF))
        geometry = Geometry(preset=preset, urdf=urdf, joint_order=recipe.get("joint_order"))
    return Embodiment(
        shared_widths=recipe["shared_widths"],
        own_widths=recipe.get("own_widths") or _own_widths_in_info(mix_root),
        state_columns=recipe.get("state_columns", [STATE]),
        fingers=recipe["fingers"],
        geometry=geometry,
        stored_hands=recipe.get("stored_hands"),
    )


def _own_widths_in_info(mix_root: Path) -> dict[str, int]:
    """For format 1. Its meta/sieve may have been copied alone, and then nothing says."""
    info = mix_root / "meta/info.json"
    features = json.loads(info.read_bytes())["features"] if info.is_file() else {}
    return {key: Feature.from_json(features[column]).width for key, column in OWN.items() if column in features}


class Translator:
    """Gives the policy's state from the robot's, and the robot's action from the policy's."""

    def __init__(self, embodiment: Embodiment) -> None:
        self.embodiment = embodiment
        self._hands, self._widths = _hand_reader(embodiment)
        self._fingers = np.array(embodiment["fingers"])
        stored_hands = embodiment["stored_hands"]
        self._calibration = None if stored_hands is None else stored_hands["calibration"]

    @property
    def columns(self) -> list[str]:
        """What it needs of the robot's observation."""
        return list(dict.fromkeys([*self.embodiment["state_columns"], *self._widths]))

    def policy_state(self, observation: Mapping[str, np.ndarray]) -> np.ndarray:
        """(frames, values): the shared state, and then the robot's own. Each column is (frames, its values)."""
        if self._hands is None:
            raise SieveError(
                "This mix was mined in format 1, which does not record how hands were read. Mine and mix again."
            )
        self._check(observation)
        landmarks = self._hands.landmarks({column: observation[column] for column in self._hands.names})
        tracks = robot_tracks(
            Recording(name="now", instruction="", fps=ANY_FPS, landmarks=landmarks), self._calibration
        )
        if not tracks.is_valid[:, self._fingers.any(axis=1)].all():
            raise SieveError("The robot's observation lacks a hand that the policy was trained with.")
        own = [observation[column] for column in self.embodiment["state_columns"]]
        return np.concatenate([shared_state(tracks, self._fingers), *own], axis=1, dtype=np.float32)

    def first_own_action(self, width: int) -> int:
        """Where the robot's own values start in an action of this width, which may hold just those already."""
        is_sliced = width == self.embodiment["own_widths"].get(ACTION)
        return 0 if is_sliced else self.embodiment["shared_widths"][ACTION]

    def _check(self, observation: Mapping[str, np.ndarray]) -> None:
        lacking = [column for column in self.columns if column not in observation]
        if lacking:
            raise SieveError(f"The policy needs {' and '.join(lacking)} of the robot, as in its recordings.")
        for column, width in self._widths.items():
            if observation[column].shape[1] != width:
                raise SieveError(f"The robot's {column} has {width} values, not {observation[column].shape[1]}.")


def _hand_reader(embodiment: Embodiment) -> tuple[HandColumns | None, dict[str, int]]:
    """Also the width of each column that it reads."""
    geometry = embodiment["geometry"]
    if geometry is not None:
        robot = parse_robot("robot", geometry["preset"])
        order = JointOrder(**geometry["joint_order"]) if geometry["joint_order"] else None
        kinematics = Kinematics(robot, ElementTree.fromstring(geometry["urdf"]), order)
        return HandColumns(names=[robot.column], landmarks=kinematics), {robot.column: kinematics.order.width}
    if embodiment["stored_hands"] is None:
        return None, {}
    features = {column: Feature.from_json(entry) for column, entry in embodiment["stored_hands"]["features"].items()}
    return find_hand_columns(features), {column: feature.width for column, feature in features.items()}
