"""How hands are stored for mining.

A window is 30 steps at 30 a second, which is 31 frames. Each frame is stored once, in 16-bit fixed point, and a
window is known by its `start`: the position of its first frame among the frames of all episodes.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.spatial.transform import Rotation

from lerobot_sieve.hands.recordings import Recording
from lerobot_sieve.hands.tracks import Tracks, tracks_of
from lerobot_sieve.support.arrays import members_of

RATE = 30  # Steps a second, as in the SiMDex paper.
STEPS = 30  # In a window, as in the paper.
SPAN = STEPS + 1  # Frames in a window.
# Every fourth window is searchable, and ranking then tries the ones between. Stored pools depend on this value.
KEY_STRIDE = 4

# The channels of one frame of one hand. Lengths are those of a standard hand, and speeds are of the next step.
TIPS = slice(0, 15)  # Five fingertips, in the palm's frame.
SPEED = 15
TURN = 16
POSITION = slice(17, 20)  # Of the wrist, from where it is halfway through its episode.
QUATERNION = slice(20, 24)  # Of the wrist, as x, y, z, w.
CHANNELS = 24

# What a stored 1 stands for in each channel.
UNITS = np.zeros(CHANNELS, np.float32)
UNITS[TIPS] = 2.0**-16  # Up to 0.5 m.
UNITS[SPEED] = 2.0**-12  # Up to 8 m/s.
UNITS[TURN] = 2.0**-10  # Up to 32 rad/s.
UNITS[POSITION] = 2.0**-13  # Up to 4 m.
UNITS[QUATERNION] = 2.0**-14
LARGEST_STORED = np.iinfo(np.int16).max
NO_ROTATION = [0, 0, 0, 1]


@dataclass(frozen=True)
class HandFrames:
    """The frames of many episodes, end to end."""

    sides: tuple[np.ndarray, np.ndarray]  # The left hand's and the right's: (frames, CHANNELS) each.

    def __len__(self) -> int:
        return len(self.sides[0])

    def windows(self, side: int, starts: np.ndarray) -> np.ndarray:
        """(*starts.shape, SPAN, CHANNELS), still in UNITS."""
        values = np.asarray(self.sides[side]).reshape(-1)
        every_window = sliding_window_view(values, SPAN * CHANNELS)[::CHANNELS]
        return every_window[starts].reshape(*starts.shape, SPAN, CHANNELS)

    def poses(self, starts: np.ndarray, fingers: np.ndarray) -> np.ndarray:
        """The fingertips in each window's first frame, as a unit vector. `fingers` is (2, 5): those that count."""
        by_hand = []
        for side in sides_of(fingers):
            tips = np.take(self.sides[side], starts, axis=0)[:, TIPS]
            by_hand.append(tips[:, np.repeat(fingers[side], 3)])
        poses = np.concatenate(by_hand, axis=1, dtype=np.float32)
        lengths = np.sqrt(np.einsum("ij,ij->i", poses, poses))
        return poses / lengths.clip(1e-9)[:, None]


def sides_of(fingers: np.ndarray) -> list[int]:
    """The hands that have any of these (2, 5) fingers: 0 for the left, and 1 for the right."""
    return np.flatnonzero(fingers.any(1)).tolist()


def alike_in_fingers(fingers: np.ndarray) -> list[np.ndarray]:
    """For each distinct set among these (count, 2, 5) fingers, the positions that have it."""
    _, finger_sets = np.unique(fingers.reshape(-1, 10), axis=0, return_inverse=True)
    return members_of(finger_sets)


def frame_at_step(steps: np.ndarray, fps: float | np.ndarray) -> np.ndarray:
    """The nearest frame of a recording at `fps` to each step."""
    return np.rint(steps * fps / RATE).astype(np.int64)


def tracks_to_match(recording: Recording) -> Tracks:
    """At RATE, and in a frame that stands still. Only some sources track the body, so following it would take a
    torso's sway out of their wrists' paths and leave it in the others'."""
    body = recording.landmarks.body
    if len(body) > 1:
        is_tracked = np.isfinite(body).all(axis=(1, 2), keepdims=True)
        still_body = np.where(is_tracked, body[is_tracked.argmax()], np.nan)
        recording = replace(recording, landmarks=replace(recording.landmarks, body=still_body))
    return tracks_of(recording, RATE)


def packed(tracks: Tracks) -> np.ndarray:
    """(2, frames, CHANNELS) in int16. `tracks` must be at RATE."""
    count = len(tracks.positions)
    positions = (tracks.positions - tracks.positions[count // 2]) / tracks.sizes[:, None]
    rotations = Rotation.from_matrix(tracks.rotations.reshape(-1, 3, 3), assume_valid=True)
    quaternions = rotations.as_quat().reshape(count, 2, 4)
    step_lengths = np.sqrt(np.square(positions[1:] - positions[:-1]).sum(2))
    half_angle_cosines = np.abs((quaternions[1:] * quaternions[:-1]).sum(2))
    step_angles = 2 * np.arccos(half_angle_cosines.clip(max=1))

    values = np.zeros((count, 2, CHANNELS), np.float32)
    values[..., TIPS] = tracks.tips.reshape(count, 2, -1)
    values[:-1, :, SPEED] = RATE * step_lengths
    values[:-1, :, TURN] = RATE * step_angles
    values[..., POSITION] = positions
    values[..., QUATERNION] = quaternions
    values[np.isnan(values)] = 0  # Absent fingers, which every comparison masks.
    stored = np.rint(values / UNITS).clip(-LARGEST_STORED, LARGEST_STORED)
    return stored.astype(np.int16).transpose(1, 0, 2)


def is_seen_throughout(is_valid: np.ndarray) -> np.ndarray:
    """(frames, 2): whether a window starts at the frame in which every frame of that hand is valid."""
    invalid_before = np.vstack([np.zeros((1, 2), int), np.cumsum(~is_valid, axis=0)])
    window_count = max(len(is_valid) - STEPS, 0)
    is_seen = np.zeros_like(is_valid)
    is_seen[:window_count] = invalid_before[SPAN:] == invalid_before[:-SPAN]
    return is_seen


def rotation_matrices(quaternions: np.ndarray) -> np.ndarray:
    """(..., 3, 3) from (..., 4) of any length. One of zeros stands for no rotation."""
    flat = quaternions.reshape(-1, 4)
    usable = np.where(flat.any(1, keepdims=True), flat, NO_ROTATION)
    matrices = Rotation.from_quat(usable).as_matrix()
    return matrices.reshape(*quaternions.shape[:-1], 3, 3)
