"""Step 1 of SIEVE: cut an episode where a gripper flips between grasp and release, or else where the robot pauses."""

from collections.abc import Iterable
from itertools import chain, pairwise

import numpy as np

HOLD_FRAMES = 5  # The paper's.

# These were chosen by hand.
FLIP_SHARE_OF_SWING = 0.3  # A smaller move of the gripper is no flip.
BRISK_QUANTILE = 0.85  # Of an episode's speeds.
PAUSE_SHARE_OF_BRISK_SPEED = 0.15


def no_cuts() -> np.ndarray:
    return np.zeros(0, np.int64)


def flips(trace: np.ndarray, swing: float, hold_frames: int = HOLD_FRAMES) -> list[int]:
    """The frames where a trace passes midway between open and closed, and stays there for `hold_frames`.

    Open and closed are the trace's own turning points, so no threshold has to suit every episode and object.
    """
    if swing <= 0:
        return []
    turns = _turning_points(trace, FLIP_SHARE_OF_SWING * swing)
    crossings = [_midway(trace, start, end) for start, end in pairwise(turns)]
    held: list[int] = []
    for number, (frame, next_frame) in enumerate(pairwise([*crossings, len(trace)])):
        # Crossings alternate, so the one after a crossing that did not hold only returns to the held state.
        leaves_held_state = number % 2 == len(held) % 2
        if leaves_held_state and next_frame - frame >= hold_frames:
            held.append(frame)
    return held


def merged(flips_of_each_hand: Iterable[list[int]]) -> np.ndarray:
    """Two hands that flip together make one cut."""
    cuts: list[int] = []
    for frame in sorted(chain.from_iterable(flips_of_each_hand)):
        if not cuts or frame - cuts[-1] >= HOLD_FRAMES:
            cuts.append(frame)
    return np.array(cuts, np.int64)


def pauses(positions: np.ndarray) -> np.ndarray:
    """The middle of each stillness that lasts HOLD_FRAMES and has motion on both sides."""
    speeds = np.linalg.norm(positions[2:] - positions[:-2], axis=1)  # speeds[i] spans frames i to i + 2.
    if len(speeds) < HOLD_FRAMES:
        return no_cuts()
    is_still = speeds <= PAUSE_SHARE_OF_BRISK_SPEED * np.quantile(speeds, BRISK_QUANTILE)
    changes = np.flatnonzero(np.diff(is_still, prepend=False, append=False))
    starts = changes[::2]
    ends = changes[1::2]
    is_held = ends - starts + 2 >= HOLD_FRAMES
    is_between_motions = (starts > 0) & (ends < len(speeds))
    middles = (starts + ends) // 2 + 1
    return middles[is_held & is_between_motions]


def _midway(trace: np.ndarray, start: int, end: int) -> int:
    progress = (trace[start : end + 1] - trace[start]) / (trace[end] - trace[start])
    return start + int((progress > 0.5).argmax())


def _turning_points(trace: np.ndarray, threshold: float) -> list[int]:
    """The frames of alternating lows and highs, each at least `threshold` from the last."""
    changes = np.flatnonzero(np.diff(trace)) + 1
    turns: list[int] = []
    low = high = float(trace[0])
    low_frame = high_frame = 0
    is_rising = is_falling = False  # Neither, until the first turn.
    for frame, value in zip(changes.tolist(), trace[changes].tolist(), strict=True):
        if value < low:
            low = value
            low_frame = frame
        elif value > high:
            high = value
            high_frame = frame

        if not is_rising and value - low >= threshold:
            turns.append(low_frame)
            is_rising = True
            is_falling = False
            high = value
            high_frame = frame
        elif not is_falling and high - value >= threshold:
            turns.append(high_frame)
            is_rising = False
            is_falling = True
            low = value
            low_frame = frame

    if is_rising:
        turns.append(high_frame)
    elif is_falling:
        turns.append(low_frame)
    return turns
