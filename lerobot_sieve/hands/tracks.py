"""The space that humans and robots share.

Every hand gets the same palm frame, built from its own wrist and knuckles: x toward the fingers, z out of the palm.
For a wrist pose (R_t, o_t) and a hand of size s, relative to a standard one,

    p_t = R_t^T (q_t - o_t) / s                                       the fingertips q in the palm's frame
    d_t = (R_t^T (o_{t+1} - o_t) / s, rotation vector of R_t^T R_{t+1})   the wrist's step
"""

from collections import Counter
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import convolve1d
from scipy.spatial.transform import Rotation

from lerobot_sieve.hands.recordings import (
    INDEX_KNUCKLE,
    OUTER_KNUCKLE,
    STANDARD_PALM,
    TIPS,
    WRIST,
    Recording,
    cross,
    unit,
)

MAX_WRIST_SPEED = 4.0  # Metres a second. Faster than this, the tracker has jumped.
SMOOTHING = np.array([1, 4, 6, 4, 1], np.float32) / 16
TOWARD_OUTER_KNUCKLE = np.array([[-1], [1]], np.float32)  # Along y, for the left hand and the right.


@dataclass(frozen=True)
class Tracks:
    positions: np.ndarray  # (frames, 2, 3): wrists in the body's frame, in metres.
    rotations: np.ndarray  # (frames, 2, 3, 3)
    tips: np.ndarray  # (frames, 2, 5, 3): p, with NaN for a finger that the hand lacks.
    is_valid: np.ndarray  # (frames, 2)
    sizes: np.ndarray  # (2,)
    removed: Counter[str]  # Frames of one hand, by the filter that removed them.

    @property
    def fingers(self) -> np.ndarray:
        """(2, 5): which exist. An absent hand has none."""
        return np.isfinite(self.tips[0, ..., 0]) & self.is_valid.any(0)[:, None]

    def steps(self) -> np.ndarray:
        """(frames, 2, 6): d. The last frame stays where it is."""
        moves = np.diff(self.positions, axis=0, append=self.positions[-1:]) / self.sizes[:, None]
        turns = self.rotations.swapaxes(2, 3) @ np.concatenate([self.rotations[1:], self.rotations[-1:]])
        rotation_vectors = Rotation.from_matrix(turns.reshape(-1, 3, 3)).as_rotvec().reshape(-1, 2, 3)
        return np.concatenate([np.einsum("thji,thj->thi", self.rotations, moves), rotation_vectors], axis=2)


def frames_at(count: int, fps: float, new_fps: float) -> np.ndarray:
    """The old, fractional frame number of each frame at the new rate."""
    return np.arange(int((count - 1) * new_fps / fps + 1e-6) + 1) * (fps / new_fps)


def tracks_of(recording: Recording, fps: float, smooth: bool = True, is_filtered: bool = True) -> Tracks:
    """Body-centred and at `fps`. Unless `is_filtered`, only frames with no hand at all are invalid."""
    landmarks = recording.landmarks
    body, count = landmarks.body.astype(np.float32), len(landmarks.points)
    flat = landmarks.points.reshape(count, -1, 3).astype(np.float32, copy=False)
    points = ((flat - body[:, None, :3, 3]) @ body[:, :3, :3]).reshape(landmarks.points.shape)
    is_finite = np.isfinite(points.sum(3))
    exists = is_finite.any(0)
    is_whole = (is_finite | ~exists).all(2) & exists[:, : TIPS.start].all(1)
    knuckle_line = points[:, :, OUTER_KNUCKLE] - points[:, :, INDEX_KNUCKLE]
    is_whole &= np.square(cross(knuckle_line, points[:, :, INDEX_KNUCKLE] - points[:, :, WRIST])).sum(2) > 1e-14
    filters = {"not visible": ~(is_whole & landmarks.is_seen) & exists.any(1)}
    if is_filtered:
        filters |= _tracker_faults(points, flat, ~filters["not visible"], recording.fps)
    is_valid, removed = is_whole, Counter[str]()
    already = np.zeros_like(is_valid)
    for name, is_removed in filters.items():
        removed[name] = int((is_removed & ~already).sum())
        already |= is_removed
    is_valid = is_valid & ~already

    points = _gaps_bridged(points, is_valid)
    if fps != recording.fps:
        at = frames_at(count, recording.fps, fps)
        before, after = (at + 1e-6).astype(int), np.ceil(at - 1e-6).astype(int)
        share = (at - before).astype(np.float32)[:, None, None, None]
        points, is_valid = points[before] * (1 - share) + points[after] * share, is_valid[before] & is_valid[after]
    if smooth:
        points = convolve1d(points, SMOOTHING, axis=0, mode="nearest")
    return _in_palm_frames(points, is_valid, removed)


def _tracker_faults(points: np.ndarray, raw: np.ndarray, is_seen: np.ndarray, fps: float) -> dict[str, np.ndarray]:
    is_jump = np.square(np.diff(points[:, :, WRIST], axis=0)).sum(2) > (MAX_WRIST_SPEED / fps) ** 2
    is_jump &= is_seen[1:] & is_seen[:-1]
    too_fast, repeated = np.zeros_like(is_seen), np.zeros_like(is_seen)
    too_fast[1:] = is_jump
    too_fast[:-1] |= is_jump
    for frame in range(len(raw) - 1):
        if raw[frame].tobytes() != raw[frame + 1].tobytes():
            break
        repeated[frame] = is_seen[frame]
    return {"too fast": too_fast, "first frame repeated": repeated}


def _gaps_bridged(points: np.ndarray, is_valid: np.ndarray) -> np.ndarray:
    """Invalid frames take a valid neighbour's values, so that smoothing does not spread them."""
    for side, valid in enumerate(is_valid.T):
        if not valid.any():
            points[:, side] = 0
            points[:, side, INDEX_KNUCKLE : OUTER_KNUCKLE + 1] = [[STANDARD_PALM, 1, 0], [STANDARD_PALM, -1, 0]]
        elif not valid.all():
            good, bad = np.flatnonzero(valid), np.flatnonzero(~valid)
            points[bad, side] = points[good[np.searchsorted((good[1:] + good[:-1]) / 2, bad)], side]
    return points


def _in_palm_frames(points: np.ndarray, is_valid: np.ndarray, removed: Counter[str]) -> Tracks:
    wrists, index, outer = (points[:, :, point] for point in (WRIST, INDEX_KNUCKLE, OUTER_KNUCKLE))
    palms = (index + outer) / 2 - wrists
    x = unit(palms)
    z = unit(cross(x, (outer - index) * TOWARD_OUTER_KNUCKLE))
    rotations = np.stack([x, cross(z, x), z], axis=-1)
    is_proper = np.isfinite(z).all(2)
    rotations[~is_proper] = np.eye(3)
    sizes = np.sort(np.sqrt(np.square(palms).sum(2)), axis=0)[len(palms) // 2].clip(1e-6) / STANDARD_PALM
    tips = (points[:, :, TIPS] - wrists[:, :, None]) @ rotations / sizes[:, None, None]
    return Tracks(wrists, rotations, tips, is_valid & is_proper, sizes, removed)
