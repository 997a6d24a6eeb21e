"""Divide the robot's motion into its arms and its grippers, and cut each episode into segments."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lerobot_sieve.dataset.reading.motion import Motion
from lerobot_sieve.selection.cutting.cuts import flips, merged, pauses
from lerobot_sieve.selection.cutting.grippers import FoundGrippers
from lerobot_sieve.selection.cutting.openings import measured_opening
from lerobot_sieve.selection.cutting.traces import Gripper
from lerobot_sieve.support.progress import say


@dataclass(frozen=True, kw_only=True)
class Movement:
    """Arrays of frames hold all episodes end to end."""

    fps: float
    starts: np.ndarray  # (episodes + 1,): each episode's first frame, and then the end of the last.
    positions: np.ndarray  # (frames, width): the arms' state, standardised. Their actions, if they have no state.
    commands: np.ndarray  # (frames, width): the arms' actions, standardised. Their state, if they have no actions.
    traces: np.ndarray  # (frames, grippers): each gripper's opening as it is commanded, in swings.
    openings: np.ndarray  # (frames, grippers): the same as it is measured.
    grippers: list[str]  # Their names.
    cuts: list[np.ndarray]  # For each episode, the frames at which its second and later segments start.

    def frames_of(self, episode: int) -> slice:
        return slice(self.starts[episode], self.starts[episode + 1])

    @cached_property
    def segment_counts(self) -> np.ndarray:
        """(episodes,)"""
        return np.array([len(cuts) + 1 for cuts in self.cuts])

    @cached_property
    def segment_starts(self) -> np.ndarray:
        """(episodes + 1,): the number of each episode's first segment, and then the number of segments."""
        return np.append(0, np.cumsum(self.segment_counts))


def cut_into_segments(motion: Motion, standardised: np.ndarray, found: FoundGrippers, fps: float) -> Movement:
    """`standardised` are the motion's values, on one scale."""
    is_arm = ~found.is_hand(motion)
    is_arm_state = is_arm & ~motion.is_action
    is_arm_action = is_arm & motion.is_action
    if is_arm_state.any() and is_arm_action.any():
        positions = standardised[:, is_arm_state]
        commands = standardised[:, is_arm_action]
    else:
        positions = commands = standardised[:, is_arm]

    names = [str(gripper.hand) for gripper in found.grippers]
    if found.grippers:
        say(f"Cutting where these flip: {', '.join(names)}.")
        cuts = _cuts_at_flips(found.grippers, motion)
    else:
        say("No gripper moves: cutting at pauses in the motion.")
        cuts = [pauses(episode) for episode in motion.by_episode(positions)]
    openings = [measured_opening(gripper, found.hands, motion) for gripper in found.grippers]
    return Movement(
        fps=fps,
        starts=motion.starts,
        positions=positions,
        commands=commands,
        traces=_in_swings(found.grippers, len(positions)),
        openings=_in_swings(openings, len(positions)),
        grippers=names,
        cuts=cuts,
    )


def _in_swings(grippers: list[Gripper], frames: int) -> np.ndarray:
    traces = np.zeros((frames, len(grippers)), np.float32)
    for number, gripper in enumerate(grippers):
        if gripper.swing:
            traces[:, number] = gripper.trace / gripper.swing
    return traces


def _cuts_at_flips(grippers: list[Gripper], motion: Motion) -> list[np.ndarray]:
    flips_by_gripper = []
    for gripper in grippers:
        flips_by_gripper.append([flips(trace, gripper.swing) for trace in motion.by_episode(gripper.trace)])
    flips_by_episode = zip(*flips_by_gripper, strict=True)
    return [merged(flips_of_each_hand) for flips_of_each_hand in flips_by_episode]
