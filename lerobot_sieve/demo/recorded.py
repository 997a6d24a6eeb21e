"""Make drawn pictures and values into an episode for the dataset writer."""

import numpy as np

from lerobot_sieve.dataset.features import Feature
from lerobot_sieve.dataset.writing.blueprint import OutgoingEpisode
from lerobot_sieve.dataset.writing.camera_stats import picture_stats
from lerobot_sieve.video.encode import encode_pictures

STATS_STRIDE = 10  # A camera's statistics come from every tenth picture.


def camera_feature(height: int, width: int) -> Feature:
    return Feature(dtype="video", shape=[height, width, 3], names=["height", "width", "channels"])


def filmed_episode(
    task_index: int, columns: dict[str, np.ndarray], camera: str, pictures: list[np.ndarray], fps: int
) -> OutgoingEpisode:
    return OutgoingEpisode(
        task_indices=np.full(len(pictures), task_index),
        columns=dict(columns),
        clips={camera: encode_pictures(pictures, fps)},
        camera_stats={camera: picture_stats(pictures[::STATS_STRIDE])},
    )
