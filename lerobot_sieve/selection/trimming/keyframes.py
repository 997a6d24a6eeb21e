"""Fit a cut to an episode's videos, so that their packets can be copied and nothing has to be encoded again.

A cut moves outward to where every camera can be cut. Where that is far, as in a video with long keyframe groups, a
v3.0 dataset keeps the cut where it is, and its videos hold spare frames around the rows. v2.1 cannot hold any.
"""

import numpy as np

from lerobot_sieve.dataset.episodes import Episode
from lerobot_sieve.dataset.takes import Take

MAX_EARLIER_SECONDS = 0.1  # trim.py has what a longer lead costs.
MAX_LATER_SECONDS = 0.5


def fitted_take(episode: Episode, wanted: range, fps: float, can_spare_frames: bool) -> Take:
    start = wanted.start
    stop = min(wanted.stop, episode.length)  # Another camera may since have turned out to lack the last frame.
    if not episode.videos:
        return Take(episode, (range(start, stop),))
    can_start = np.ones(episode.length + 1, bool)
    can_end = np.ones(episode.length + 1, bool)
    for video in episode.videos.values():
        if video.reel is None or video.shown_at is None:
            continue
        frames = video.reel.frames_of(video.shown_at[: episode.length])
        if video.reel.copy_around(frames[start:stop]) is not None:  # Otherwise it is encoded again in any case.
            can_start &= video.reel.cut_points.can_start[frames.start : frames.stop + 1]
            can_end &= video.reel.cut_points.can_end[frames.start : frames.stop + 1]

    earlier = _nearest(can_start[start::-1], MAX_EARLIER_SECONDS * fps if can_spare_frames else np.inf)
    later = _nearest(can_end[stop:], MAX_LATER_SECONDS * fps if can_spare_frames else np.inf)
    return Take(episode, (range(start - earlier, stop + later),))


def _nearest(can_cut: np.ndarray, max_frames: float) -> int:
    """How many frames away the first possible cut is, or 0 if that is too far. One frame never is."""
    distance = int(can_cut.argmax())
    return distance if distance <= max(max_frames, 1) else 0
