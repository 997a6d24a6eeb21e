"""Drive a robot with a policy that was trained on the joined layout."""

from pathlib import Path

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from lerobot_sieve.dataset.mix_columns import ACTION
from lerobot_sieve.dataset.recipes import DATASET_RECIPE, MANIFEST_FOLDER, read_recipe
from lerobot_sieve.support.errors import SieveError

TWO_FIVE_FINGER_HANDS = 42


def robot_action(action: Tensor, shared_width: int = TWO_FIVE_FINGER_HANDS) -> Tensor:
    """The robot's own part of a policy's output, after the post-processor has undone the normalisation."""
    return action[..., shared_width:]


class RobotAdapter:
    """Both directions, for one mix. It reads only the mix's `meta/sieve` folder."""

    def __init__(self, mix_root: str | Path) -> None:
        from lerobot_sieve.hands.joint_order import JointOrder
        from lerobot_sieve.hands.kinematics import Kinematics
        from lerobot_sieve.hands.robots import load_robot

        self._recipe = read_recipe(Path(mix_root) / DATASET_RECIPE, ("mix",), "Give the folder of a mix.")
        manifest = Path(mix_root) / MANIFEST_FOLDER
        self._kinematics = None
        if (manifest / "robot.urdf").is_file():
            # Format 1 records no order: its rows were computed in the preset's, and the policy learnt those.
            recorded = self._recipe.get("joint_order")
            order = JointOrder(**recorded) if recorded else None
            self._kinematics = Kinematics(load_robot(str(manifest / "robot.toml")), [manifest / "robot.urdf"], order)

    def policy_state(self, joint_values: ArrayLike) -> Tensor:
        """What the policy takes as `observation.state`, from one frame of the robot's state as it was recorded."""
        from lerobot_sieve.hands.recordings import Recording
        from lerobot_sieve.hands.shared_values import shared_state
        from lerobot_sieve.hands.tracks import tracks_of

        if self._kinematics is None:
            raise SieveError("This mix was made from stored fingertips, so it has no kinematics to compute them with.")
        own = np.asarray(joint_values, np.float32).ravel()
        if len(own) != self._kinematics.order.width:
            raise SieveError(f"The robot's state has {self._kinematics.order.width} values, not {len(own)}.")
        recording = Recording("now", "", 1, self._kinematics({self._kinematics.robot.column: own}))
        shared = shared_state(
            tracks_of(recording, 1, smooth=False, is_filtered=False), np.array(self._recipe["fingers"])
        )
        return torch.from_numpy(np.append(shared[0], own))

    def robot_action(self, action: Tensor) -> Tensor:
        return robot_action(action, self._recipe["shared_widths"][ACTION])
