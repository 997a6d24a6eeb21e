"""Drive a robot with a policy that was trained on the joined layout."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from lerobot_sieve.dataset.mix_columns import ACTION
from lerobot_sieve.dataset.recipes import DATASET_RECIPE, MANIFEST_FOLDER, MixRecipe, read_recipe
from lerobot_sieve.support.errors import SieveError

if TYPE_CHECKING:
    from lerobot_sieve.hands.kinematics import Kinematics

TWO_FIVE_FINGER_HANDS = 42  # For each hand, 6 values of the wrist's step and 15 of the fingertips.
ANY_FPS = 1  # A single frame has no rate.


def robot_action(action: Tensor, shared_width: int = TWO_FIVE_FINGER_HANDS) -> Tensor:
    """Drop the shared values from a policy's output. `RobotAdapter.robot_action` finds their number itself.

    Args:
        action: (..., values) in the joined layout, after the post-processor has undone the normalisation.
        shared_width: The number of shared values. The default is that of two hands with five fingers each.

    Returns:
        (..., the robot's own values), in the order in which they were recorded.
    """
    return action[..., shared_width:]


class RobotAdapter:
    """Converts a robot's state to a policy's input, and the policy's output to the robot's action.

    Args:
        mix_root: The folder of the mix that the policy was trained on. Only its `meta/sieve` is read.

    Raises:
        SieveError: The folder is not a mix, or the robot has joint angles and the extra `hands` is not installed.
    """

    def __init__(self, mix_root: str | Path) -> None:
        folder = Path(mix_root)
        self._recipe = read_recipe(folder / DATASET_RECIPE, ("mix",), "Give the folder of a mix.")
        self._kinematics = _stored_kinematics(folder / MANIFEST_FOLDER, self._recipe)

    def policy_state(self, joint_values: ArrayLike) -> Tensor:
        """What the policy takes as `observation.state`.

        Args:
            joint_values: One frame of the robot's state, in the order and units in which it was recorded.

        Returns:
            (values,) in float32: the shared state from forward kinematics, and then `joint_values`.

        Raises:
            SieveError: The number of values is wrong, or the mix was made from stored fingertips.
        """
        from lerobot_sieve.hands.recordings import Recording
        from lerobot_sieve.hands.shared_values import shared_state
        from lerobot_sieve.hands.tracks import tracks_of

        kinematics = self._kinematics
        if kinematics is None:
            raise SieveError("This mix was made from stored fingertips, so it has no kinematics to compute them with.")
        own = np.asarray(joint_values, np.float32).ravel()
        if len(own) != kinematics.order.width:
            raise SieveError(f"The robot's state has {kinematics.order.width} values, not {len(own)}.")

        landmarks = kinematics({kinematics.robot.column: own})
        recording = Recording(name="now", instruction="", fps=ANY_FPS, landmarks=landmarks)
        tracks = tracks_of(recording, ANY_FPS, smooth=False, is_filtered=False)
        [shared] = shared_state(tracks, np.array(self._recipe["fingers"]))
        return torch.from_numpy(np.append(shared, own))

    def robot_action(self, action: Tensor) -> Tensor:
        """What to send to the robot.

        Args:
            action: (..., values): the policy's output, after the post-processor has undone the normalisation.

        Returns:
            (..., the robot's own values), in the order in which they were recorded.
        """
        return robot_action(action, self._recipe["shared_widths"][ACTION])


def _stored_kinematics(manifest: Path, recipe: MixRecipe) -> "Kinematics | None":
    """None if the robot stores its fingertips."""
    from lerobot_sieve.hands.joint_order import JointOrder
    from lerobot_sieve.hands.kinematics import Kinematics
    from lerobot_sieve.hands.robots import load_robot

    urdf = manifest / "robot.urdf"
    if not urdf.is_file():
        return None
    robot = load_robot(str(manifest / "robot.toml"))
    stored_order = recipe.get("joint_order")
    if not stored_order:  # Format 1 records none: its rows were computed in the preset's, and the policy learnt those.
        return Kinematics(robot, [urdf])
    return Kinematics(robot, [urdf], JointOrder(width=stored_order["width"], positions=stored_order["positions"]))
