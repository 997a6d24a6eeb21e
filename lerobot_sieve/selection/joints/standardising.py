"""Put the robot's values on one scale. Each is measured only against itself, so its unit and offset change nothing."""

import numpy as np

from lerobot_sieve.dataset.reading.motion import Motion
from lerobot_sieve.selection.joints.sample import Sample
from lerobot_sieve.selection.joints.tolerances import Tolerances

SAMPLED_FRAMES = 200_000  # Bounds the time that a statistic over all frames takes. Not tuned.
FULL_TURNS = (2 * np.pi, 360)  # In radians and in degrees.

# These were chosen by hand, and no tuning is recorded.
TURN_TOLERANCE = 0.001
MIN_WRAPPED_JUMP = 0.9  # Of a turn, between two frames.
OUTER_QUANTILES = (0.02, 0.98)
SPREADS_BETWEEN_THEM = 3.5  # It is 4.1 for a normal distribution, and 3.3 for a uniform one.
WIDE_RANGE_QUANTILE = 0.9  # Of the ranges that a value covers in each episode.
SPREADS_IN_WIDE_RANGE = 4
MIN_SPREAD_IN_TOLERANCES = 10  # So that noise counts for little.
MAX_SPREADS = 8  # From the centre. No wild value can then outweigh the rest.


def standardised(motion: Motion, tolerances: Tolerances) -> np.ndarray:
    """(frames, channels): centred, and in spreads."""
    sample = Sample(motion)
    values = motion.values.copy()
    for channel, turn in enumerate(full_turns(sample)):
        if turn:
            values[:, channel] = _unwrapped(values[:, channel], turn)
    episodes = [values[motion.starts[at] : motion.starts[at + 1]] for at in sample.positions]
    low, high = np.quantile(np.concatenate(episodes), OUTER_QUANTILES, axis=0)
    ranges = [np.ptp(episode, axis=0) for episode in episodes]
    wide_ranges = np.quantile(ranges, WIDE_RANGE_QUANTILE, axis=0, method="lower")
    spreads = np.maximum((high - low) / SPREADS_BETWEEN_THEM, wide_ranges / SPREADS_IN_WIDE_RANGE)
    values -= (low + high) / 2
    values /= np.maximum(spreads, MIN_SPREAD_IN_TOLERANCES * tolerances.sizes)
    return values.clip(-MAX_SPREADS, MAX_SPREADS, out=values)


def sampled_frames(values: np.ndarray) -> np.ndarray:
    step = max(1, len(values) // SAMPLED_FRAMES)
    return values[::step]


def full_turns(sample: Sample) -> np.ndarray:
    """(channels,): the size of a turn for an angle that jumps by one when it barely moves, and otherwise zero."""
    turns = np.zeros(sample.frames.shape[1])
    extents = np.ptp(sample.frames, axis=0)
    jumps = np.abs(np.diff(sample.frames, axis=0)).max(axis=0, initial=0)
    for turn in FULL_TURNS:
        turns[(jumps > MIN_WRAPPED_JUMP * turn) & (extents < (1 + TURN_TOLERANCE) * turn)] = turn
    return turns


def _unwrapped(angles: np.ndarray, turn: float) -> np.ndarray:
    """The same angles, with the jump moved to the far side of the circle from their mean."""
    on_circle = np.exp(2j * np.pi * angles / turn)
    mean_angle = np.angle(on_circle.mean()) * turn / (2 * np.pi)
    return (angles - mean_angle + turn / 2) % turn
