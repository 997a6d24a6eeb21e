"""Read hands that are stored as 48 values: for each, the wrist, six values of its rotation, and five fingertips.

The rotation is in EgoDex's axes. On the left hand x runs to the fingers and z to the little finger, and on the right
hand all are reversed. No knuckles are stored, so they are placed along those axes.
"""

from collections.abc import Mapping

import numpy as np

from lerobot_sieve.hands.geometry import cross, unit
from lerobot_sieve.hands.recordings import (
    FINGERS,
    INDEX_KNUCKLE,
    OUTER_KNUCKLE,
    SIDES,
    STANDARD_PALM,
    TIPS,
    WRIST,
    Landmarks,
    absent_points,
)
from lerobot_sieve.hands.usual_body import body_behind_hands

VALUES_PER_HAND = 24
AXIS_SIGNS = np.array([[1], [-1]])  # For the left hand and the right.
INDEX = FINGERS.index("index")
LITTLE = FINGERS.index("little")

# Metres from the wrist to the tip of a straight middle finger. Seven real EgoDex episodes reach 0.165 to 0.183.
STANDARD_REACH = 0.175
# From the middle of the palm to either knuckle, in palm lengths. Those episodes have 0.33 to 0.38.
KNUCKLE_OFFSET = 0.35
# The remaining limits are round figures, and were not tuned.
REACH_QUANTILE = 0.98  # Short of the maximum, which may be a tracking error.
SMALLEST_HAND = 0.9  # A hand that never opens looks too small.
LARGEST_HAND = 1.3
MAX_AXES_ERROR = 0.05
WORST_MISFIT = 9  # More than any real misfit, which is at most 4.


def landmarks_from_wrists_and_tips(column: str, arrays: Mapping[str, np.ndarray]) -> Landmarks:
    values = arrays[column].reshape(-1, len(SIDES), VALUES_PER_HAND).astype(float)
    points = absent_points(len(values))
    is_seen = values.any(axis=2) & np.isfinite(values).all(axis=2)
    if not is_seen.any():
        return Landmarks(points=points, body=np.eye(4)[None], is_seen=is_seen)

    wrists = values[..., :3]
    tips = values[..., 9:].reshape(-1, len(SIDES), len(FINGERS), 3)
    reaches = tips - wrists[:, :, None]
    readings = _rotation_readings(values[..., 3:9], is_seen)
    if not readings:
        raise ValueError(f"{column} has 48 values, but they are not wrist poses and fingertips")
    rotations = min(readings, key=lambda reading: _misfit(reading, reaches, is_seen))

    along = rotations[..., 0]
    across = rotations[..., 2]
    palm = _palm_length(reaches, is_seen) * AXIS_SIGNS
    points[:, :, WRIST] = wrists
    points[:, :, INDEX_KNUCKLE] = wrists + palm * (along - KNUCKLE_OFFSET * across)
    points[:, :, OUTER_KNUCKLE] = wrists + palm * (along + KNUCKLE_OFFSET * across)
    points[:, :, TIPS] = tips
    return Landmarks(points=points, body=body_behind_hands(points, is_seen), is_seen=is_seen)


def _rotation_readings(six: np.ndarray, is_seen: np.ndarray) -> list[np.ndarray]:
    """Each (frames, 2, 3, 3) that the six values can mean.

    Converters disagree on whether they are two columns, two rows, or two columns interleaved.
    """
    as_columns = _completed(six[..., :3], six[..., 3:])
    as_interleaved = _completed(six[..., ::2], six[..., 1::2])
    is_halved = _starts_orthonormal(as_columns[is_seen])
    readings = []
    if is_halved:
        readings.append(as_columns)
    if _starts_orthonormal(as_interleaved[is_seen]):
        readings.append(as_interleaved)
    if is_halved:
        readings.append(as_columns.swapaxes(2, 3))
    return readings


def _completed(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The matrices whose first two columns are these."""
    return np.stack([x, y, cross(x, y)], axis=-1)


def _starts_orthonormal(matrices: np.ndarray) -> bool:
    x = matrices[..., 0]
    y = matrices[..., 1]
    errors = np.abs((x * x).sum(-1) - 1) + np.abs((y * y).sum(-1) - 1) + np.abs((x * y).sum(-1))
    return np.median(errors) < MAX_AXES_ERROR


def _misfit(rotations: np.ndarray, reaches: np.ndarray, is_seen: np.ndarray) -> float:
    """0 if the fingers lie along x and spread along z, as they roughly do under the right reading."""
    fingers = unit(reaches[:, :, INDEX:])
    spread = unit(reaches[:, :, LITTLE] - reaches[:, :, INDEX])
    finger_cosines = np.einsum("thj,thfj->thf", rotations[..., 0] * AXIS_SIGNS, fingers)
    spread_cosines = np.einsum("thj,thj->th", rotations[..., 2] * AXIS_SIGNS, spread)
    agreement = finger_cosines.mean(2) + spread_cosines
    return float(np.nan_to_num(2 - np.mean(agreement[is_seen]), nan=WORST_MISFIT))


def _palm_length(reaches: np.ndarray, is_seen: np.ndarray) -> float:
    """In metres, judged by how far the fingers ever reach."""
    farthest = np.linalg.norm(reaches, axis=3).max(2)
    reach = np.quantile(farthest[is_seen], REACH_QUANTILE)
    return STANDARD_PALM * np.clip(reach / STANDARD_REACH, SMALLEST_HAND, LARGEST_HAND)
