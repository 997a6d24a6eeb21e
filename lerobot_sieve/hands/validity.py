"""Decide in which frames each hand was tracked well enough to use."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from lerobot_sieve.hands.geometry import cross
from lerobot_sieve.hands.recordings import INDEX_KNUCKLE, OUTER_KNUCKLE, TIPS, WRIST, Recording

# Metres a second. Faster than this, the tracker has jumped. It is a round figure, well above the fastest wrist in
# seven real EgoDex episodes, which is 1.4.
MAX_WRIST_SPEED = 4.0
# Below this, the wrist and knuckles lie on one line but for rounding. A real palm has about 2e-5.
MIN_SQUARED_PALM_AREA = 1e-14


@dataclass(frozen=True)
class Validity:
    is_valid: np.ndarray  # (frames, 2 sides)
    removed: Counter[str]  # Frames of one hand, by the first filter that removed them.


def validity_of(recording: Recording, points: np.ndarray, is_filtered: bool) -> Validity:
    """`points` are the recording's, in the body's frame. Unless `is_filtered`, every visible hand is valid."""
    is_finite = np.isfinite(points.sum(3))  # (frames, 2 sides, points)
    has_point = is_finite.any(0)  # In any frame. A robot may lack a finger, or a hand.
    is_whole = (is_finite | ~has_point).all(2) & has_point[:, : TIPS.start].all(1) & _spans_a_palm(points)
    is_hidden = ~(is_whole & recording.landmarks.is_seen) & has_point.any(1)

    filters = {"not visible": is_hidden}
    if is_filtered:
        filters["too fast"] = _jumps(points, ~is_hidden, recording.fps)
        filters["first frame repeated"] = _repeats_at_start(recording.landmarks.points, ~is_hidden)

    removed = Counter[str]()
    is_removed = np.zeros_like(is_whole)
    for name, is_caught in filters.items():
        removed[name] = int((is_caught & ~is_removed).sum())
        is_removed |= is_caught
    return Validity(is_valid=is_whole & ~is_removed, removed=removed)


def _spans_a_palm(points: np.ndarray) -> np.ndarray:
    across = points[:, :, OUTER_KNUCKLE] - points[:, :, INDEX_KNUCKLE]
    along = points[:, :, INDEX_KNUCKLE] - points[:, :, WRIST]
    return np.square(cross(across, along)).sum(2) > MIN_SQUARED_PALM_AREA


def _jumps(points: np.ndarray, is_visible: np.ndarray, fps: float) -> np.ndarray:
    """The frames on both sides of each jump, since either may be the wrong one."""
    squared_moves = np.square(np.diff(points[:, :, WRIST], axis=0)).sum(2)
    is_jump = (squared_moves > (MAX_WRIST_SPEED / fps) ** 2) & is_visible[1:] & is_visible[:-1]
    is_beside_jump = np.zeros_like(is_visible)
    is_beside_jump[1:] = is_jump
    is_beside_jump[:-1] |= is_jump
    return is_beside_jump


def _repeats_at_start(recorded_points: np.ndarray, is_visible: np.ndarray) -> np.ndarray:
    """EgoDex often repeats its first frame. The last of the copies stays."""
    values = recorded_points.astype(np.float32, copy=False)
    is_repeat = np.zeros_like(is_visible)
    for frame in range(len(values) - 1):
        if values[frame].tobytes() != values[frame + 1].tobytes():  # As bytes, NaN equals NaN.
            break
        is_repeat[frame] = is_visible[frame]
    return is_repeat
