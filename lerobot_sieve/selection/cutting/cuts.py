"""Step 1 of SIEVE: cut an episode where a gripper flips between grasp and release, or else where the robot pauses."""

from collections.abc import Iterable
from itertools import pairwise

import numpy as np

HOLD_FRAMES = 5
FLIP_SHARE_OF_SWING = 0.3
PAUSE_SHARE_OF_SPEED = 0.15


def flips(trace: np.ndarray, swing: float) -> list[int]:
    """The frames where a trace passes midway between open and closed, and stays there for HOLD_FRAMES.

    Open and closed are the trace's own turning points, so no threshold has to suit every episode and object.
    """
    turns = _turning_points(trace, FLIP_SHARE_OF_SWING * swing) if swing > 0 else []
    crossings = []
    for start, end in pairwise(turns):
        progress = (trace[start : end + 1] - trace[start]) / (trace[end] - trace[start])
        crossings.append(start + int(np.argmax(progress > 0.5)))
    held: list[int] = []
    for number, (frame, until) in enumerate(zip(crossings, [*crossings[1:], len(trace)], strict=False)):
        if until - frame >= HOLD_FRAMES and number % 2 == len(held) % 2:
            held.append(frame)
    return held


def merged(cuts_of_each_hand: Iterable[list[int]]) -> np.ndarray:
    """Two hands that flip together make one cut."""
    cuts: list[int] = []
    for frame in sorted(frame for hand in cuts_of_each_hand for frame in hand):
        if not cuts or frame - cuts[-1] >= HOLD_FRAMES:
            cuts.append(frame)
    return np.array(cuts, np.int64)


def pauses(positions: np.ndarray) -> np.ndarray:
    """The middle of each stillness that lasts HOLD_FRAMES and has motion on both sides."""
    speed = np.linalg.norm(positions[2:] - positions[:-2], axis=1)
    if len(speed) < HOLD_FRAMES:
        return np.zeros(0, np.int64)
    is_still = speed <= PAUSE_SHARE_OF_SPEED * np.quantile(speed, 0.85)
    starts, ends = np.flatnonzero(np.diff(is_still, prepend=False, append=False)).reshape(-1, 2).T
    is_pause = (ends - starts + 2 >= HOLD_FRAMES) & (starts > 0) & (ends < len(speed))
    return (starts + ends)[is_pause] // 2 + 1


def _turning_points(trace: np.ndarray, threshold: float) -> list[int]:
    """Alternating lows and highs, each at least `threshold` from the last."""
    changes = np.flatnonzero(np.diff(trace)) + 1
    turns: list[int] = []
    low = high = (float(trace[0]), 0)
    direction = 0
    for value, frame in zip(trace[changes].tolist(), changes.tolist(), strict=True):
        if value < low[0]:
            low = value, frame
        elif value > high[0]:
            high = value, frame
        if direction <= 0 and value - low[0] >= threshold:
            turns.append(low[1])
            direction, high = 1, (value, frame)
        elif direction >= 0 and high[0] - value >= threshold:
            turns.append(high[1])
            direction, low = -1, (value, frame)
    return [*turns, (high if direction > 0 else low)[1]] if turns else []
