"""Drive a robot with a policy that was trained on the joined layout in a loop of your own."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from lerobot_sieve.training.embodiment import Translator, embodiment_of

TWO_FIVE_FINGER_HANDS = 42  # For each hand, 6 values of the wrist's step and 15 of the fingertips.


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

    A checkpoint of `lerobot-sieve train` does both in its own processors.

    Args:
        mix_root: The folder of the mix that the policy was trained on. Only its `meta/sieve` is read.

    Raises:
        SieveError: The folder is not a mix.
    """

    def __init__(self, mix_root: str | Path) -> None:
        self._translator = Translator(embodiment_of(Path(mix_root)))

    def policy_state(self, joint_values: ArrayLike | Mapping[str, ArrayLike]) -> Tensor:
        """What the policy takes as `observation.state`.

        Args:
            joint_values: One frame of the robot's state, in the order and units in which it was recorded. If the robot
                keeps its hands in other columns, give the whole frame, by column.

        Returns:
            (values,) in float32: the shared state, and then the robot's own.

        Raises:
            SieveError: A column is lacking, or the number of values is wrong.
        """
        columns = self._translator.columns
        if isinstance(joint_values, Mapping):
            frame = {column: joint_values[column] for column in columns if column in joint_values}
        else:
            is_from_joints = self._translator.embodiment["geometry"] is not None
            frame = dict.fromkeys(columns if is_from_joints else columns[:1], joint_values)
        one_row_each = {column: np.asarray(values, np.float32).reshape(1, -1) for column, values in frame.items()}
        return torch.from_numpy(self._translator.policy_state(one_row_each)[0])

    def robot_action(self, action: Tensor) -> Tensor:
        """What to send to the robot.

        Args:
            action: (..., values): the policy's output, after the post-processor has undone the normalisation.
                One that holds only the robot's own values is given back as it is.

        Returns:
            (..., the robot's own values), in the order in which they were recorded.
        """
        return robot_action(action, self._translator.first_own_action(action.shape[-1]))
