"""Nothing moves in the episode."""

import numpy as np

from lerobot_sieve.selection.faults.verdict import Verdict
from lerobot_sieve.selection.joints.tolerances import Tolerances

MIN_SECONDS = 0.3  # A shorter take is a slip of the finger, whatever its values.
MAX_STILL_RANGE = 2  # In tolerances.


def empty_take(values: np.ndarray, tolerances: Tolerances, fps: float) -> Verdict | None:
    """`values` are one episode's, as (frames, channels)."""
    frames = len(values)
    if frames < max(MIN_SECONDS * fps, 2):
        wording = "is only one frame long" if frames == 1 else f"is only {frames} frames long"
        return Verdict(kind="no_motion", wording=wording, start=0, end=frames)
    later = values[1:]  # The first row can be stale.
    ranges = np.where(tolerances.is_rate, np.abs(later).max(axis=0), np.ptp(later, axis=0))
    if ranges.size and (ranges <= MAX_STILL_RANGE * tolerances.sizes).all():
        return Verdict(kind="no_motion", wording="never moves", start=0, end=frames)
    return None
