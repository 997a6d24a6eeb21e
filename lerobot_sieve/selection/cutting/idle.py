"""Tell a gripper that is used from one that only drifts or trembles."""

import numpy as np

from lerobot_sieve.dataset.reading.motion import Motion
from lerobot_sieve.selection.cutting.traces import Gripper, sampled_episodes

# A gripper is idle unless its swing is more than each of these multiples. All were chosen by hand.
TIMES_NOISE = 6.0  # Of its median step between frames.
TIMES_LEVEL = 0.01  # Of its median value.
TIMES_OTHER_HAND = 0.15  # Of the swing of the busiest hand with as many values.


def is_idle(gripper: Gripper, all_grippers: list[Gripper], motion: Motion) -> bool:
    """`all_grippers` includes this one."""
    steps_by_episode = [np.abs(np.diff(episode)) for episode in sampled_episodes(gripper.trace, motion)]
    steps = np.concatenate([*steps_by_episode, np.zeros(1)])  # Episodes of one frame have no step.
    noise = np.median(steps)
    level = np.abs(np.median(gripper.trace))
    if gripper.swing <= max(TIMES_NOISE * noise, TIMES_LEVEL * level):
        return True

    is_clean_command = np.mean(steps == 0) > 0.5 and len(np.unique(gripper.trace)) == 2
    if is_clean_command:  # That is meant, however small its unit.
        return False
    width = len(gripper.hand.channels)
    busiest_swing = max(other.swing for other in all_grippers if len(other.hand.channels) == width)
    return gripper.swing <= TIMES_OTHER_HAND * busiest_swing
