"""The space that humans and robots share.

Every hand gets the same palm frame, built from its own wrist and knuckles: x toward the fingers, z out of the palm.
For a wrist pose (R_t, o_t) and a hand of size s, relative to a standard one,

    p_t = R_t^T (q_t - o_t) / s                                           the fingertips q in the palm's frame
    d_t = (R_t^T (o_{t+1} - o_t) / s, rotation vector of R_t^T R_{t+1})   the wrist's step
"""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
from scipy.ndimage import convolve1d
from scipy.spatial.transform import Rotation

from lerobot_sieve.hands.geometry import cross, unit
from lerobot_sieve.hands.recordings import (
    INDEX_KNUCKLE,
    OUTER_KNUCKLE,
    STANDARD_PALM,
    TIPS,
    WRIST,
    Landmarks,
    Recording,
)
from lerobot_sieve.hands.validity import Validity, validity_of

# The binomial filter whose standard deviation is one frame. It was not tuned.
SMOOTHING = np.array([1, 4, 6, 4, 1], np.float32) / 16
TOWARD_OUTER_KNUCKLE = np.array([[-1], [1]], np.float32)  # Along y, for the left hand and the right.
FRAME_TOLERANCE = 1e-6  # A fractional frame number this near to a whole one is that frame.
MIN_PALM = 1e-6  # Metres. It keeps a size from being zero.


@dataclass(frozen=True)
class Tracks:
    """The hands of one episode, in that space."""

    positions: np.ndarray  # (frames, 2, 3): o, the wrists in the body's frame, in metres.
    rotations: np.ndarray  # (frames, 2, 3, 3): R.
    tips: np.ndarray  # (frames, 2, 5, 3): p, with NaN for a finger that the hand lacks.
    is_valid: np.ndarray  # (frames, 2)
    sizes: np.ndarray  # (2,): s.
    removed: Counter[str]  # Frames of one hand, by the filter that removed them.

    @property
    def fingers(self) -> np.ndarray:
        """(2, 5): which exist. An absent hand has none."""
        has_tip = np.isfinite(self.tips[0, ..., 0])
        has_hand = self.is_valid.any(0)
        return has_tip & has_hand[:, None]

    def steps(self) -> np.ndarray:
        """(frames, 2, 6): d. The last frame stays where it is."""
        moves = (one_frame_later(self.positions) - self.positions) / self.sizes[:, None]
        moves_in_palm = np.einsum("thji,thj->thi", self.rotations, moves)
        turns = self.rotations.swapaxes(2, 3) @ one_frame_later(self.rotations)
        rotation_vectors = Rotation.from_matrix(turns.reshape(-1, 3, 3)).as_rotvec().reshape(-1, 2, 3)
        return np.concatenate([moves_in_palm, rotation_vectors], axis=2)


def tracks_of(recording: Recording, fps: float, smooth: bool = True, is_filtered: bool = True) -> Tracks:
    """Body-centred and at `fps`. Unless `is_filtered`, only frames with no hand at all are invalid."""
    points = _in_body_frame(recording.landmarks)
    validity = validity_of(recording, points, is_filtered)
    _bridge_gaps(points, validity.is_valid)
    if fps != recording.fps:
        frames = frames_at(len(points), recording.fps, fps)
        before = (frames + FRAME_TOLERANCE).astype(int)
        after = np.ceil(frames - FRAME_TOLERANCE).astype(int)
        share_of_after = (frames - before).astype(np.float32)[:, None, None, None]
        points = points[before] * (1 - share_of_after) + points[after] * share_of_after
        validity = replace(validity, is_valid=validity.is_valid[before] & validity.is_valid[after])
    if smooth:
        points = convolve1d(points, SMOOTHING, axis=0, mode="nearest")
    return _in_palm_frames(points, validity)


def frames_at(count: int, fps: float, new_fps: float) -> np.ndarray:
    """The old, fractional frame number of each frame at the new rate."""
    last_new_frame = int((count - 1) * new_fps / fps + FRAME_TOLERANCE)
    return np.arange(last_new_frame + 1) * (fps / new_fps)


def one_frame_later(values: np.ndarray) -> np.ndarray:
    """Each frame gets the next one's values, and the last keeps its own."""
    return np.concatenate([values[1:], values[-1:]])


def _in_body_frame(landmarks: Landmarks) -> np.ndarray:
    body = landmarks.body.astype(np.float32)
    origins = body[:, None, :3, 3]
    axes = body[:, :3, :3]
    points = landmarks.points.reshape(len(landmarks.points), -1, 3).astype(np.float32, copy=False)
    return ((points - origins) @ axes).reshape(landmarks.points.shape)


def _bridge_gaps(points: np.ndarray, is_valid: np.ndarray) -> None:
    """Give each invalid frame the nearest valid one's points, in place, so that smoothing does not spread it."""
    for side, is_valid_frame in enumerate(is_valid.T):
        if not is_valid_frame.any():  # A stand-in of standard size keeps an absent hand's numbers finite.
            points[:, side] = 0
            points[:, side, INDEX_KNUCKLE] = [STANDARD_PALM, 1, 0]
            points[:, side, OUTER_KNUCKLE] = [STANDARD_PALM, -1, 0]
        elif not is_valid_frame.all():
            valid = np.flatnonzero(is_valid_frame)
            invalid = np.flatnonzero(~is_valid_frame)
            midpoints = (valid[1:] + valid[:-1]) / 2
            nearest = valid[np.searchsorted(midpoints, invalid)]
            points[invalid, side] = points[nearest, side]


def _in_palm_frames(points: np.ndarray, validity: Validity) -> Tracks:
    wrists = points[:, :, WRIST]
    index_knuckles = points[:, :, INDEX_KNUCKLE]
    outer_knuckles = points[:, :, OUTER_KNUCKLE]
    palms = (index_knuckles + outer_knuckles) / 2 - wrists

    x = unit(palms)
    roughly_y = (outer_knuckles - index_knuckles) * TOWARD_OUTER_KNUCKLE
    z = unit(cross(x, roughly_y))
    rotations = np.stack([x, cross(z, x), z], axis=-1)
    has_frame = np.isfinite(z).all(2)
    rotations[~has_frame] = np.eye(3)

    palm_lengths = np.sqrt(np.square(palms).sum(2))
    median_lengths = np.sort(palm_lengths, axis=0)[len(palms) // 2]
    sizes = median_lengths.clip(MIN_PALM) / STANDARD_PALM

    reaches = points[:, :, TIPS] - wrists[:, :, None]
    return Tracks(
        positions=wrists,
        rotations=rotations,
        tips=reaches @ rotations / sizes[:, None, None],
        is_valid=validity.is_valid & has_frame,
        sizes=sizes,
        removed=validity.removed,
    )
