"""Guess where the body is, for sources that track only the hands.

Matching does not depend on this guess. Only the state in a mix does.
"""

import numpy as np

from lerobot_sieve.hands.geometry import body_frame, cross, unit
from lerobot_sieve.hands.recordings import INDEX_KNUCKLE, WRIST

# Metres from the mean wrist to the shoulders. These are round figures for work at a table. In seven real EgoDex
# episodes the shoulders are 0.29 to 0.44 behind, and 0.09 to 0.21 above.
SHOULDERS_BEHIND_WRISTS = 0.35
SHOULDERS_ABOVE_WRISTS = 0.15
# In a head camera's axes (x right, y down, z ahead). They are estimates for a head that looks 30 degrees down.
UP_FROM_HEAD = np.array([0, -0.87, -0.5])
SHOULDERS_FROM_HEAD = np.array([0, 0.25, -0.05])


def body_behind_hands(points: np.ndarray, is_seen: np.ndarray | bool = True) -> np.ndarray:
    """(1, 4, 4), facing where the hands point. `points` and `is_seen` are as in Landmarks, in a world with y up."""
    hands = points[np.isfinite(points).all(axis=(2, 3)) & is_seen]
    if not len(hands):
        return np.eye(4)[None]
    up = np.array([[0.0, 1, 0]])
    pointing = (hands[:, INDEX_KNUCKLE] - hands[:, WRIST]).mean(0)
    level = pointing * [1, 0, 1]
    forward = unit(level + [0, 0, 1e-9])  # Hands that point straight down still give a direction.
    shoulders = hands[:, WRIST].mean(0) - SHOULDERS_BEHIND_WRISTS * forward + SHOULDERS_ABOVE_WRISTS * up
    return body_frame(shoulders, left=cross(up, forward[None]), up=up)


def body_below_head(positions: np.ndarray, rotations: np.ndarray) -> np.ndarray:
    """(1, 4, 4), under the mean pose of a head camera, from its (frames, 3) and (frames, 3, 3)."""
    mean_rotation = rotations.mean(0, keepdims=True)
    shoulders = np.nanmean(positions, axis=0) + mean_rotation @ SHOULDERS_FROM_HEAD
    right = mean_rotation[..., 0]
    return body_frame(shoulders, left=-right, up=mean_rotation @ UP_FROM_HEAD)
