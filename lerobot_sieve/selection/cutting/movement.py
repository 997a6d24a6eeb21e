"""Divide the robot's motion into its arms and its grippers, and cut each episode into segments."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lerobot_sieve.dataset.features import Channel
from lerobot_sieve.dataset.reading.motion import Motion
from lerobot_sieve.selection.cutting.cuts import flips, merged, pauses
from lerobot_sieve.selection.cutting.grippers import find_grippers
from lerobot_sieve.selection.cutting.traces import Gripper
from lerobot_sieve.selection.standardising import standardised
from lerobot_sieve.support.progress import say


@dataclass(frozen=True, kw_only=True)
class Movement:
    """Arrays of frames hold all episodes end to end."""

    starts: np.ndarray  # (episodes + 1,): each episode's first frame, and then the end of the last.
    positions: np.ndarray  # (frames, width): the arms' state, standardised. Their actions, if they have no state.
    commands: np.ndarray  # (frames, width): the arms' actions, standardised. Their state, if they have no actions.
    traces: np.ndarray  # (frames, grippers): each gripper's opening.
    grippers: list[str]  # Their names.
    cuts: list[np.ndarray]  # For each episode, the frames at which its second and later segments start.
    flips: np.ndarray  # (episodes,): of all grippers together.

    @cached_property
    def segment_counts(self) -> np.ndarray:
        """(episodes,)"""
        return np.array([len(cuts) + 1 for cuts in self.cuts])

    @cached_property
    def segment_starts(self) -> np.ndarray:
        """(episodes + 1,): the number of each episode's first segment, and then the number of segments."""
        return np.append(0, np.cumsum(self.segment_counts))


def cut_into_segments(motion: Motion, robot_type: str | None, asked_grippers: list[str] | None) -> Movement:
    found = find_grippers(motion, robot_type, asked_grippers)
    hand_channels: set[Channel] = set()
    for hand in found.hands:
        hand_channels.update(hand.channels)
    is_arm = np.array([channel not in hand_channels for channel in motion.channels], bool)
    is_arm_state = is_arm & ~motion.is_action
    is_arm_action = is_arm & motion.is_action
    if is_arm_state.any() and is_arm_action.any():
        positions = standardised(motion.values[:, is_arm_state])
        commands = standardised(motion.values[:, is_arm_action])
    else:
        positions = commands = standardised(motion.values[:, is_arm])

    names = [str(gripper.hand) for gripper in found.grippers]
    if found.grippers:
        say(f"Cutting where these flip: {', '.join(names)}.")
        cuts = _cuts_at_flips(found.grippers, motion)
        flip_counts = np.array([len(episode_cuts) for episode_cuts in cuts])
        traces = np.column_stack([gripper.trace for gripper in found.grippers])
    else:
        say("No gripper moves: cutting at pauses in the motion.")
        cuts = [pauses(episode) for episode in motion.by_episode(positions)]
        flip_counts = np.zeros(len(cuts), np.int64)
        traces = np.zeros((len(positions), 0), np.float32)
    return Movement(
        starts=motion.starts,
        positions=positions,
        commands=commands,
        traces=traces,
        grippers=names,
        cuts=cuts,
        flips=flip_counts,
    )


def _cuts_at_flips(grippers: list[Gripper], motion: Motion) -> list[np.ndarray]:
    flips_by_gripper = []
    for gripper in grippers:
        flips_by_gripper.append([flips(trace, gripper.swing) for trace in motion.by_episode(gripper.trace)])
    flips_by_episode = zip(*flips_by_gripper, strict=True)
    return [merged(flips_of_each_hand) for flips_of_each_hand in flips_by_episode]
