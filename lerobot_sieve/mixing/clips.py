"""The arithmetic of clips: which frames they take, the quality of each frame, and how often training draws it."""

from dataclasses import dataclass

import numpy as np

LEAST_QUALITY = 1e-6  # --min_quality=0 lets in windows of weight 0, and a clip of only those must still be drawable.
SHARE_ROUNDING = 1e-4


def merged_clips(starts: np.ndarray, ends: np.ndarray, is_usable: np.ndarray, chunk_size: int) -> np.ndarray:
    """(clips, 2): ranges [start, end) of usable frames that cover one episode's windows, and each hold a whole chunk.

    A window that is too short grows at its end, or else at its start. Windows that then touch become one clip.
    """
    is_taken = np.zeros_like(is_usable)
    for usable_start, usable_end in _runs_of(is_usable):
        if usable_end - usable_start < chunk_size:
            continue
        starts_inside = starts.clip(usable_start, usable_end)
        ends_inside = ends.clip(usable_start, usable_end)
        for start, end in zip(starts_inside, ends_inside, strict=True):
            if start < end:
                grown_start = min(start, usable_end - chunk_size)
                grown_end = min(max(end, start + chunk_size), usable_end)
                is_taken[grown_start:grown_end] = True
    return _runs_of(is_taken)


def frame_quality(starts: np.ndarray, ends: np.ndarray, weights: np.ndarray, clip: np.ndarray) -> np.ndarray:
    """For each frame of a clip, the weight of the best window that it lies in. One in no window gets the least."""
    clip_start, clip_end = clip
    starts_in_clip = (starts - clip_start).clip(0)
    ends_in_clip = (ends - clip_start).clip(0)
    quality = np.zeros(clip_end - clip_start, np.float32)
    for start, end, weight in zip(starts_in_clip, ends_in_clip, weights.clip(LEAST_QUALITY), strict=True):
        quality[start:end] = np.maximum(quality[start:end], weight)
    is_in_a_window = quality > 0
    return np.where(is_in_a_window, quality, quality[is_in_a_window].min())


def draw_weights(
    quality: np.ndarray,
    is_human: np.ndarray,
    frames_left: np.ndarray,
    chunk_size: int,
    human_share: float,
    max_repeats: float,
) -> np.ndarray:
    """For each row, averaging 1. `frames_left` counts the row itself and those after it in its episode.

    Humans get `human_share` of the draws, in proportion to quality, and none where a chunk would run off the clip.
    They get less if one of their rows would be drawn over `max_repeats` times as often as a robot's.
    If only one kind can be drawn, it gets them all.
    """
    starts_a_chunk = frames_left >= chunk_size
    human = np.where(is_human & starts_a_chunk, quality, 0).astype(float)
    robot = np.where(is_human, 0, quality).astype(float)
    if not human.any():
        human_share = 0.0
    elif not robot.any():
        human_share = 1.0
    else:
        most_for_each_robot_draw = max_repeats * (robot.max() / robot.sum()) / (human.max() / human.sum())
        human_share = min(human_share, 1 - 1 / (1 + most_for_each_robot_draw))
    return len(quality) * (_summing_to(human_share, human) + _summing_to(1 - human_share, robot))


@dataclass(frozen=True, kw_only=True)
class Draws:
    """What a set of weights comes to."""

    human_share: float
    repeats: float  # How many times as often the most drawn human row is drawn as a robot's.

    @staticmethod
    def of(weights: np.ndarray, is_human: np.ndarray) -> "Draws":
        repeats = weights[is_human].max(initial=0) / (weights[~is_human].max(initial=0) or 1)
        return Draws(
            human_share=float(weights[is_human].sum(dtype=float) / weights.sum(dtype=float)), repeats=float(repeats)
        )

    def in_words(self, asked_share: float) -> str:
        share = f"{self.human_share:.0%}" if self.human_share >= 0.01 else "under 1%"
        words = f"Human frames get {share} of the draws"
        often = f"{self.repeats:.2g} times" if self.repeats < 100 else f"{self.repeats:,.0f} times"
        if not self.repeats or self.human_share > asked_share - SHARE_ROUNDING:
            return f"{words}, and each up to {often} as many as a robot's frame."
        return (
            f"{words}, not {asked_share:.0%}, so that none is drawn more than {often} as often as a robot's frame. "
            "Mine more clips, or mix with a higher --max_repeats."
        )


def _summing_to(total: float, weights: np.ndarray) -> np.ndarray:
    if not weights.any():
        return weights
    return total * weights / weights.sum()


def _runs_of(mask: np.ndarray) -> np.ndarray:
    """(runs, 2): the [start, end) of each run of True."""
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False))
    return edges.reshape(-1, 2)
