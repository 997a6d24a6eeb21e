"""Tell which of a gripper's two levels is closed. Datasets disagree on that, and none says.

Neither can the level at the start tell it, since many operators keep the hand shut until it nears the object.
"""

from dataclasses import dataclass

import numpy as np

from lerobot_sieve.selection.cutting.movement import Movement
from lerobot_sieve.selection.lessons.stretches import Performance, performance_of
from lerobot_sieve.support.arrays import evenly

SAMPLED_EPISODES = 200  # Bounds the time. Not tuned.

# These were set by hand. On the three real grippers that stall, the closed level scatters by 0.17 to 0.30 swings, which
# is 2.6 to 16 times as much as the open one.
MIN_SETTLED_SECONDS = 1.0  # In a shorter stretch the fingers may still be on their way.
MIN_SETTLED_STRETCHES = 10
SCATTER_QUANTILES = (0.1, 0.9)
MIN_STALL_SCATTER = 0.1  # In swings.
MIN_STALL_RATIO = 2.5
MIN_VOTES = 5
MIN_MAJORITY = 2 / 3  # Of the episodes that have a say.
MIN_SHARE_WITH_A_SAY = 0.25  # Of those in which the hand flips.


@dataclass(frozen=True, kw_only=True)
class Closing:
    """How one hand is used throughout the dataset."""

    closes_high: bool | None  # Whether its upper level is the closed one. None if that cannot be told.
    starts_high: bool  # In most episodes.

    @property
    def rests_closed(self) -> bool:
        return self.closes_high == self.starts_high


def closings_of(movement: Movement, sound: np.ndarray) -> list[Closing]:
    """For each hand. It is learnt from the episodes of `sound`."""
    performances = [performance_of(movement, at) for at in sound[evenly(len(sound), SAMPLED_EPISODES)]]
    closings = []
    for hand in range(len(movement.grippers)):
        flipping = [performance for performance in performances if performance.stretches[hand]]
        answers = {_by_stalling(flipping, hand), _by_turning(flipping, hand)} - {None}
        closes_high = answers.pop() if len(answers) == 1 else None  # Two signs that disagree tell nothing.
        high_starts = sum(performance.stretches[hand][0].is_high for performance in flipping)
        closings.append(Closing(closes_high=closes_high, starts_high=2 * high_starts > len(flipping)))
    return closings


def _by_stalling(performances: list[Performance], hand: int) -> bool | None:
    """An open hand goes where it is told, but a closed one stops wherever the object is."""
    low = _scatter(performances, hand, is_high=False)
    high = _scatter(performances, hand, is_high=True)
    if low is None or high is None:
        return None
    if max(low, high) < max(MIN_STALL_SCATTER, MIN_STALL_RATIO * min(low, high)):
        return None
    return high > low


def _scatter(performances: list[Performance], hand: int, *, is_high: bool) -> float | None:
    """How much the measured opening varies between the stretches at one level, beyond what the command explains."""
    commanded = []
    measured = []
    for performance in performances:
        for stretch in performance.stretches[hand]:
            if stretch.is_high == is_high and stretch.end - stretch.start >= MIN_SETTLED_SECONDS * performance.fps:
                commanded.append(np.median(performance.traces[stretch.frames, hand]))
                measured.append(np.median(performance.openings[stretch.frames, hand]))
    if len(measured) < MIN_SETTLED_STRETCHES:
        return None
    commands = np.array(commanded, float) - np.mean(commanded, dtype=float)
    slope = commands @ measured / (commands @ commands) if np.ptp(commands) else 0
    unexplained = measured - slope * commands
    return float(np.ptp(np.quantile(unexplained, SCATTER_QUANTILES)))


def _by_turning(performances: list[Performance], hand: int) -> bool | None:
    """What most episodes say by where the arm turns."""
    says = [_turning_vote(performance, hand) for performance in performances]
    votes = [vote for vote in says if vote is not None]
    if len(votes) < max(MIN_VOTES, MIN_SHARE_WITH_A_SAY * len(performances)):
        return None
    high_votes = sum(votes)
    if max(high_votes, len(votes) - high_votes) < MIN_MAJORITY * len(votes):
        return None
    return 2 * high_votes > len(votes)


def _turning_vote(performance: Performance, hand: int) -> bool | None:
    """An arm goes to an object and then away with it, so the first flip at which it turns is a grasp."""
    after_flips = performance.stretches[hand][1:]
    turns = [performance.turns_at(stretch.start) for stretch in after_flips]
    if len(turns) < 2 or not any(turns):  # With one flip, picking up and putting down look the same.
        return None
    # A hand that rests shut flips once more at each end, and the arm may turn there by chance. So where there are more
    # than two flips, the turns must pair up as grasps and releases.
    pair_up = all(turns[1:-1]) and sum(turns) % 2 == 0
    if len(turns) > 2 and not pair_up:
        return None
    return after_flips[turns.index(True)].is_high
