"""Describe segments from values that each frame already has: the robot's motion, or a user's embeddings."""

from collections.abc import Sequence

import numpy as np

from lerobot_sieve.encoders.job import FRAMES_PER_SEGMENT
from lerobot_sieve.encoders.segments import segment_frames


def describe_frames(
    values: Sequence[np.ndarray], cuts: Sequence[np.ndarray], count: int = FRAMES_PER_SEGMENT
) -> list[np.ndarray]:
    """Join the values at `count` evenly spaced frames of each segment.

    For each episode, this takes (frames, width) and its cuts, and gives (segments, count * width).
    """
    features = []
    for episode_values, episode_cuts in zip(values, cuts, strict=True):
        rows = segment_frames(episode_cuts, len(episode_values), count)
        features.append(np.asarray(episode_values)[rows].reshape(len(rows), -1))
    return features
