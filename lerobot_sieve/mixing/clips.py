"""From mined windows to clips, and from clips to the weights by which training draws frames."""

import numpy as np


def merged_clips(starts: np.ndarray, ends: np.ndarray, is_usable: np.ndarray, chunk_size: int) -> np.ndarray:
    """(clips, 2): ranges of usable frames that cover one episode's windows, and each hold a whole chunk."""
    stretches = _runs_of(is_usable)
    is_taken = np.zeros_like(is_usable)
    for first, last in stretches[np.diff(stretches, axis=1)[:, 0] >= chunk_size]:
        for start, end in zip(starts.clip(first, last), ends.clip(first, last), strict=True):
            if start < end:
                is_taken[min(start, last - chunk_size) : min(max(end, start + chunk_size), last)] = True
    return _runs_of(is_taken)


def frame_quality(starts: np.ndarray, ends: np.ndarray, weights: np.ndarray, clip: np.ndarray) -> np.ndarray:
    """The weight of the best window that each frame lies in. A frame added to fill a chunk gets the least."""
    quality = np.zeros(clip[1] - clip[0], np.float32)
    for start, end, weight in zip(
        (starts - clip[0]).clip(0), (ends - clip[0]).clip(0), weights.clip(1e-6), strict=True
    ):
        np.maximum(quality[start:end], weight, out=quality[start:end])
    return np.where(quality > 0, quality, quality[quality > 0].min())


def draw_weights(
    quality: np.ndarray, is_human: np.ndarray, frames_left: np.ndarray, chunk_size: int, human_share: float
) -> np.ndarray:
    """For each row, averaging 1. `frames_left` counts the row itself and those after it in its episode.

    Humans get `human_share` of the draws, in proportion to quality, and none where a chunk would run off the clip.
    """
    human = np.where(is_human & (frames_left >= chunk_size), quality, 0).astype(float)
    robot = np.where(is_human, 0, quality).astype(float)
    share = human_share if human.any() and robot.any() else float(human.any())
    return len(quality) * (share * human / (human.sum() or 1) + (1 - share) * robot / (robot.sum() or 1))


def _runs_of(mask: np.ndarray) -> np.ndarray:
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)
