"""Summarise a window from four of its frames: whether each hand does anything, and a sketch of what.

A sketch is the wrist's path, its turn, and how far the thumb is from the index finger. It is small enough to scan
for every window of a recalled episode.
"""

from dataclasses import dataclass

import numpy as np

from lerobot_sieve.mining.windows import POSITION, QUATERNION, TIPS, UNITS, rotation_matrices

# A hand's activity in a window.
UNSEEN = 0
AT_REST = 1
ACTIVE = 2

# A hand is at rest if it stays within all three. They are estimates, and were not fitted to recordings.
REST_METRES = 0.03
REST_RADIANS = 0.25
REST_TIP_METRES = 0.015

SKETCHED_STEPS = np.array([0, 10, 20, 30])
# What a stored 1 stands for, which also weighs the three parts against each other. Stored pools depend on these.
PATH_UNIT = 0.004  # Up to 0.5 m.
TURN_UNIT = 0.03  # Up to 3.8 rad.
PINCH_UNIT = 0.002  # Up to 0.25 m.
SKETCH_UNITS = np.array([PATH_UNIT] * 9 + [TURN_UNIT] * 3 + [PINCH_UNIT] * 4, np.float32)
SKETCH_WIDTH = len(SKETCH_UNITS)
LARGEST_STORED = np.iinfo(np.int8).max


@dataclass(frozen=True, kw_only=True)
class Summaries:
    activity: np.ndarray  # (2, windows) in uint8.
    sketches: np.ndarray  # (2, windows, SKETCH_WIDTH) in int8.


def summarise(frames: np.ndarray, starts: np.ndarray, is_seen: np.ndarray) -> Summaries:
    """`frames` is one episode's from `packed`, and `is_seen` is its from `is_seen_throughout`."""
    sampled = (starts[:, None] + SKETCHED_STEPS).clip(max=frames.shape[1] - 1)
    samples = frames[:, sampled] * UNITS  # (2, windows, 4, CHANNELS)
    quaternions = samples[..., QUATERNION]
    tips = samples[..., TIPS].reshape(*samples.shape[:3], 5, 3)
    displacements = samples[:, :, 1:, POSITION] - samples[:, :, :1, POSITION]
    path = displacements @ rotation_matrices(quaternions[:, :, 0])
    alignments = (quaternions[:, :, :1] * quaternions[:, :, 1:]).sum(3)  # Cosines of half the angle turned.

    is_active = _is_active(path, alignments, tips)
    activity = is_seen[starts].T * (AT_REST + is_active)

    turn = _whole_turn(quaternions, alignments)
    pinch = np.sqrt(np.square(tips[..., 0, :] - tips[..., 1, :]).sum(-1))
    parts = [path.reshape(2, len(starts), 9), turn, pinch]
    sketches = np.rint(np.concatenate(parts, axis=2) / SKETCH_UNITS).clip(-LARGEST_STORED, LARGEST_STORED)
    return Summaries(activity=activity.astype(np.uint8), sketches=sketches.astype(np.int8))


def _is_active(path: np.ndarray, alignments: np.ndarray, tips: np.ndarray) -> np.ndarray:
    wrist_moves = np.square(path).sum(3).max(2) > REST_METRES**2
    wrist_turns = np.abs(alignments).min(2) < np.cos(REST_RADIANS / 2)
    squared_tip_travel = np.square(tips[:, :, 1:] - tips[:, :, :1]).sum(4)
    fingers_move = squared_tip_travel.max(axis=(2, 3)) > REST_TIP_METRES**2
    return wrist_moves | wrist_turns | fingers_move


def _whole_turn(quaternions: np.ndarray, alignments: np.ndarray) -> np.ndarray:
    """Twice the vector part of the relative quaternion, which is the rotation vector for all but large turns."""
    first = quaternions[:, :, 0]
    shorter_way = np.where(alignments[..., -1:] < 0, -1, 1)  # q and -q are one rotation.
    last = quaternions[:, :, -1] * shorter_way
    crossed = np.cross(first[..., :3], last[..., :3])
    return 2 * (first[..., 3:] * last[..., :3] - last[..., 3:] * first[..., :3] - crossed)
