"""Put the robot's values on one scale. Each is measured only against itself, so its unit and offset change nothing."""

import numpy as np

from lerobot_sieve.dataset.episodes import Dataset
from lerobot_sieve.dataset.reading.motion import Motion
from lerobot_sieve.selection.joints.sample import Sample
from lerobot_sieve.selection.joints.tolerances import Tolerances, learn_tolerances

SAMPLED_FRAMES = 200_000  # Bounds the time that a statistic over all frames takes. Not tuned.

# These were chosen by hand, and no tuning is recorded.
OUTER_QUANTILES = (0.02, 0.98)
SPREADS_BETWEEN_THEM = 3.5  # It is 4.1 for a normal distribution, and 3.3 for a uniform one.
WIDE_RANGE_QUANTILE = 0.9  # Of the ranges that a value covers in each episode.
SPREADS_IN_WIDE_RANGE = 4
MIN_SPREAD_IN_TOLERANCES = 10  # So that noise counts for little.
MAX_SPREADS = 8  # From the centre. No wild value can then outweigh the rest.


def standardised(motion: Motion, tolerances: Tolerances) -> np.ndarray:
    """(frames, channels): centred, and in spreads."""
    sample = Sample(motion)
    low, high = np.quantile(sample.frames, OUTER_QUANTILES, axis=0)
    ranges = [np.ptp(episode, axis=0) for episode in sample.episodes]
    wide_ranges = np.quantile(ranges, WIDE_RANGE_QUANTILE, axis=0, method="lower")
    spreads = np.maximum((high - low) / SPREADS_BETWEEN_THEM, wide_ranges / SPREADS_IN_WIDE_RANGE)
    values = motion.values.copy()
    values -= (low + high) / 2
    values /= np.maximum(spreads, MIN_SPREAD_IN_TOLERANCES * tolerances.sizes)
    return values.clip(-MAX_SPREADS, MAX_SPREADS, out=values)


def on_its_own_scale(motion: Motion, dataset: Dataset) -> np.ndarray:
    """Likewise, where the tolerances are not known yet. `dataset` says what robot and rate the motion is of."""
    return standardised(motion, learn_tolerances(motion, dataset.fps, dataset.robot_type))


def sampled_frames(values: np.ndarray) -> np.ndarray:
    step = max(1, len(values) // SAMPLED_FRAMES)
    return values[::step]
