"""What each hand does in each episode. Nothing here knows which way a trace closes."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from lerobot_sieve.selection.cutting.cuts import flips
from lerobot_sieve.selection.cutting.movement import Movement

HOLD_SECONDS = 0.15


@dataclass(frozen=True, kw_only=True)
class Grasps:
    """Each is (episodes, hands), and some have a last axis for the flips that fall and those that rise."""

    flips: np.ndarray
    first_rises: np.ndarray  # False if there is no flip.
    briefest_hold: np.ndarray  # (..., 2): the first frame and the end of the shortest stretch between two flips.
    # Of the holds that follow a flip in each direction, take the one in which the measured opening goes least far.
    reaches: np.ndarray  # (..., 2): how far it goes that way, in swings. NaN if there is no such hold.
    commanded_reaches: np.ndarray  # (..., 2): how far it is told to go.
    reach_frames: np.ndarray  # (..., 2): where that hold begins.

    @property
    def last_rises(self) -> np.ndarray:
        return self.first_rises ^ (self.flips % 2 == 0)


def grasps_of(movement: Movement, episodes: np.ndarray) -> Grasps:
    shape = (len(episodes), len(movement.grippers))
    grasps = Grasps(
        flips=np.zeros(shape, int),
        first_rises=np.zeros(shape, bool),
        briefest_hold=np.zeros((*shape, 2), int),
        reaches=np.full((*shape, 2), np.nan),
        commanded_reaches=np.full((*shape, 2), np.nan),
        reach_frames=np.zeros((*shape, 2), int),
    )
    hold_frames = max(1, round(HOLD_SECONDS * movement.fps))
    for at, hand in np.ndindex(shape):
        frames = movement.frames_of(episodes[at])
        trace = movement.traces[frames, hand]
        flip_frames = flips(trace, swing=1, hold_frames=hold_frames)
        if flip_frames:
            _fill(grasps, (at, hand), flip_frames, trace, movement.openings[frames, hand])
    return grasps


def _fill(grasps: Grasps, place: tuple[int, int], frames: list[int], trace: np.ndarray, opening: np.ndarray) -> None:
    first_rises = trace[frames[0]] > trace[frames[0] - 1]
    holds = list(pairwise([*frames, len(trace)]))
    grasps.flips[place] = len(frames)
    grasps.first_rises[place] = first_rises
    grasps.briefest_hold[place] = min(holds[:-1] or holds, key=lambda hold: hold[1] - hold[0])
    for number, (start, end) in enumerate(holds):
        rises = int(first_rises) ^ number % 2
        sign = 1 if rises else -1
        reach = (sign * opening[start:end]).max()
        if not reach >= grasps.reaches[*place, rises]:  # Also where that is still NaN.
            grasps.reaches[*place, rises] = reach
            grasps.commanded_reaches[*place, rises] = (sign * trace[start:end]).max()
            grasps.reach_frames[*place, rises] = start
