"""Frames are stored once, in 16-bit fixed point, and a window is a view of 31 of them: 30 steps at 30 a second."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.spatial.transform import Rotation

from lerobot_sieve.hands.tracks import Tracks

RATE, STEPS = 30, 30
SPAN = STEPS + 1
KEY_STRIDE = 4  # Every fourth window is searchable. Ranking then tries the ones between.

# One frame of one hand. Lengths are those of a standard hand, and speeds are of the step to the next frame.
TIPS, SPEED, TURN, POSITION, QUATERNION = slice(0, 15), 15, 16, slice(17, 20), slice(20, 24)
CHANNELS = 24
UNITS = np.repeat([2.0**-16, 2.0**-12, 2.0**-10, 2.0**-13, 2.0**-14], [15, 1, 1, 3, 4]).astype(np.float32)

# What a hand does in a window. A window is at rest if its wrist and fingers all stay within these bounds.
UNSEEN, AT_REST, ACTIVE = 0, 1, 2
REST_METRES, REST_RADIANS, REST_TIP_METRES = 0.03, 0.25, 0.015
MOMENTS = np.array([0, 10, 20, 30])
SKETCH_WIDTH = 16
SKETCH_UNITS = np.repeat([0.004, 0.03, 0.002], [9, 3, 4]).astype(np.float32)


@dataclass(frozen=True)
class HandFrames:
    """Episodes end to end."""

    sides: tuple[np.ndarray, np.ndarray]  # (frames, CHANNELS) each.

    def windows(self, side: int, starts: np.ndarray) -> np.ndarray:
        """(*starts.shape, SPAN, CHANNELS), still in UNITS."""
        runs = sliding_window_view(np.asarray(self.sides[side]).reshape(-1), SPAN * CHANNELS)[::CHANNELS]
        return runs[starts].reshape(*starts.shape, SPAN, CHANNELS)

    def poses(self, starts: np.ndarray, fingers: np.ndarray) -> np.ndarray:
        """The first frame's fingertips, L2-normalised. `fingers` is (2, 5): those that count."""
        parts = [
            np.take(self.sides[side], starts, axis=0)[:, TIPS][:, np.repeat(used, 3)]
            for side, used in enumerate(fingers)
            if used.any()
        ]
        poses = np.concatenate(parts, axis=1, dtype=np.float32)
        return poses / np.sqrt(np.einsum("ij,ij->i", poses, poses)).clip(1e-9)[:, None]


def packed(tracks: Tracks) -> np.ndarray:
    """(2, frames, CHANNELS) in int16. `tracks` are at RATE."""
    count = len(tracks.positions)
    positions = (tracks.positions - tracks.positions[count // 2]) / tracks.sizes[:, None]
    quaternions = (
        Rotation.from_matrix(tracks.rotations.reshape(-1, 3, 3), assume_valid=True).as_quat().reshape(count, 2, 4)
    )
    values = np.zeros((count, 2, CHANNELS), np.float32)
    values[..., TIPS], values[..., POSITION], values[..., QUATERNION] = (
        tracks.tips.reshape(count, 2, -1),
        positions,
        quaternions,
    )
    values[:-1, :, SPEED] = RATE * np.sqrt(np.square(positions[1:] - positions[:-1]).sum(2))
    values[:-1, :, TURN] = RATE * 2 * np.arccos(np.abs((quaternions[1:] * quaternions[:-1]).sum(2)).clip(max=1))
    values[np.isnan(values)] = 0  # Absent fingers, which every comparison masks.
    return np.rint(values / UNITS).clip(-32767, 32767).astype(np.int16).transpose(1, 0, 2)


def is_seen_throughout(is_valid: np.ndarray) -> np.ndarray:
    """(frames, 2) to whether a whole window starts at each frame, (frames, 2)."""
    gaps = np.vstack([np.zeros((1, 2), int), np.cumsum(~is_valid, axis=0)])
    whole = np.zeros_like(is_valid)
    whole[: max(len(is_valid) - STEPS, 0)] = gaps[SPAN:] == gaps[:-SPAN]
    return whole


def rotation_matrices(quaternions: np.ndarray) -> np.ndarray:
    flat = quaternions.reshape(-1, 4)
    return (
        Rotation.from_quat(np.where(flat.any(1, keepdims=True), flat, [0, 0, 0, 1]))
        .as_matrix()
        .reshape(*quaternions.shape[:-1], 3, 3)
    )


def summaries(frames: np.ndarray, starts: np.ndarray, is_seen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For windows of one episode, from four moments of each: what each hand does (2, windows), and a sketch of it.

    A sketch is the wrist's path and turn, and how far the thumb is from the index finger. It is small enough to
    scan for every window of a recalled episode.
    """
    moments = frames[:, (starts[:, None] + MOMENTS).clip(max=frames.shape[1] - 1)] * UNITS
    rotations = rotation_matrices(moments[:, :, 0, QUATERNION])
    path = (moments[:, :, 1:, POSITION] - moments[:, :, :1, POSITION]) @ rotations
    first, later = moments[:, :, :1, QUATERNION], moments[:, :, 1:, QUATERNION]
    alignment = (first * later).sum(3)
    # Twice the vector part of the relative quaternion, which is the rotation vector for all but large turns.
    a, b = first[:, :, 0], later[:, :, -1] * np.where(alignment[..., -1:] < 0, -1, 1)
    turn = 2 * (a[..., 3:] * b[..., :3] - b[..., 3:] * a[..., :3] - np.cross(a[..., :3], b[..., :3]))
    tips = moments[..., TIPS].reshape(*moments.shape[:3], 5, 3)
    pinch = np.sqrt(np.square(tips[..., 0, :] - tips[..., 1, :]).sum(-1))
    is_active = (
        (np.square(path).sum(3).max(2) > REST_METRES**2)
        | (np.abs(alignment).min(2) < np.cos(REST_RADIANS / 2))
        | (np.square(tips[:, :, 1:] - tips[:, :, :1]).sum(4).max(axis=(2, 3)) > REST_TIP_METRES**2)
    )
    sketches = np.concatenate([path.reshape(2, len(starts), 9), turn, pinch], axis=2) / SKETCH_UNITS
    return (is_seen[starts].T * (AT_REST + is_active)).astype(np.uint8), np.rint(sketches).clip(-127, 127).astype(
        np.int8
    )
