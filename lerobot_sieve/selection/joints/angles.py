"""An angle near the end of its range jumps by a whole turn when it barely moves. That is no motion."""

from dataclasses import replace

import numpy as np

from lerobot_sieve.dataset.reading.motion import Motion
from lerobot_sieve.selection.joints.sample import Sample

FULL_TURNS = (2 * np.pi, 360)  # In radians and in degrees.
# These were chosen by hand.
TURN_TOLERANCE = 0.001
MIN_WRAPPED_JUMP = 0.9  # Of a turn, between two frames.


def with_angles_unwrapped(motion: Motion) -> Motion:
    """Each such jump moves to the far side of the circle from the angle's mean, which few angles ever reach."""
    turns = full_turns(Sample(motion))
    if not turns.any():
        return motion
    values = motion.values.copy()
    for channel in np.flatnonzero(turns):
        values[:, channel] = _unwrapped(values[:, channel], turns[channel])
    return replace(motion, values=values)


def full_turns(sample: Sample) -> np.ndarray:
    """(channels,): the size of a turn for an angle that jumps by one, and otherwise zero."""
    turns = np.zeros(sample.frames.shape[1])
    extents = np.ptp(sample.frames, axis=0)
    jumps = np.abs(np.diff(sample.frames, axis=0)).max(axis=0, initial=0)
    for turn in FULL_TURNS:
        turns[(jumps > MIN_WRAPPED_JUMP * turn) & (extents < (1 + TURN_TOLERANCE) * turn)] = turn
    return turns


def _unwrapped(angles: np.ndarray, turn: float) -> np.ndarray:
    on_circle = np.exp(2j * np.pi * angles / turn)
    lowest = np.angle(on_circle.mean()) * turn / (2 * np.pi) - turn / 2
    return lowest + (angles - lowest) % turn
