"""Describe segments from values that each frame already has: the robot's motion, or a user's embeddings."""

from collections.abc import Sequence

import numpy as np

from lerobot_sieve.encoders.segments import FRAMES_PER_SEGMENT, segment_frames


def describe_frames(
    values: Sequence[np.ndarray], cuts: Sequence[np.ndarray], count: int = FRAMES_PER_SEGMENT
) -> list[np.ndarray]:
    """Join the values at `count` evenly spaced frames of each segment."""
    return [
        np.asarray(frames)[segment_frames(starts, len(frames), count)].reshape(len(starts) + 1, -1)
        for frames, starts in zip(values, cuts, strict=True)
    ]
