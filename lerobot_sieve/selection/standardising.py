"""Put the robot's values on one scale, whatever their units."""

import numpy as np

SAMPLED_FRAMES = 200_000  # Bounds the time that a statistic over all frames takes. Not tuned.
FULL_TURNS = (2 * np.pi, 360)  # In radians and in degrees.

# These were chosen by hand, and no tuning is recorded.
MIN_WRAPPED_RANGE = 0.97  # An angle that wraps covers about one turn.
MAX_WRAPPED_RANGE = 1.001
MIN_WRAPPED_JUMP = 0.9  # It also jumps by about one turn between two frames.
CONSTANT_SPREAD = 1e-7  # A value that varies less than this never moves.
MIN_SHARE_OF_USUAL_SPREAD = 0.5  # No value is divided by less than this share of the median spread.


def standardised(values: np.ndarray) -> np.ndarray:
    """Centre and scale each column of (frames, width), without blowing up the noise of a joint that is at rest."""
    values = values.astype(np.float32)
    for column, extent in enumerate(np.ptp(values, axis=0)):
        for turn in FULL_TURNS:
            if _wraps(values[:, column], extent, turn):
                values[:, column] = _unwrapped(values[:, column], turn)
    values -= values.mean(0, dtype=float).astype(np.float32)
    spreads = sampled_frames(values).std(0)
    moving_spreads = spreads[spreads > CONSTANT_SPREAD]
    if len(moving_spreads):
        values /= np.maximum(spreads, MIN_SHARE_OF_USUAL_SPREAD * np.median(moving_spreads))
    return values


def sampled_frames(values: np.ndarray) -> np.ndarray:
    step = max(1, len(values) // SAMPLED_FRAMES)
    return values[::step]


def _wraps(angles: np.ndarray, extent: float, turn: float) -> bool:
    """An angle near the end of its range jumps by a whole turn when it barely moves."""
    if not MIN_WRAPPED_RANGE * turn < extent < MAX_WRAPPED_RANGE * turn:
        return False
    return np.abs(np.diff(angles)).max() > MIN_WRAPPED_JUMP * turn


def _unwrapped(angles: np.ndarray, turn: float) -> np.ndarray:
    """The same angles, with the jump moved to the far side of the circle from their mean."""
    on_circle = np.exp(2j * np.pi * angles / turn)
    mean_angle = np.angle(on_circle.mean()) * turn / (2 * np.pi)
    return (angles - mean_angle + turn / 2) % turn
