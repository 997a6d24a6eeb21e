"""Gather decoded frames into arrays as they are, for a device to convert. That is half the bytes of RGB."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby, islice

import av
import numpy as np

from lerobot_sieve.video.pictures import to_arrays

PIXELS_PER_BATCH = 8 * 640 * 480  # One such clip, which is 30 MB as floats. It bounds the memory, and was not tuned.


@dataclass(frozen=True)
class Planes:
    """Frames of yuv420p, which nearly all video is."""

    values: np.ndarray  # (frames, 1.5 * height, width): the luma, and then both planes of chroma at half its sides.


def in_batches(frames: Iterable[av.VideoFrame]) -> Iterator[Planes | np.ndarray]:
    """Frames of any other format come as (frames, height, width, 3) RGB."""
    for (width, height, pixels), alike in groupby(frames, lambda frame: (frame.width, frame.height, frame.format.name)):
        has_planes = pixels == "yuv420p" and width % 2 == height % 2 == 0
        while batch := list(islice(alike, max(1, PIXELS_PER_BATCH // (width * height)))):
            if has_planes:
                yield Planes(np.stack([frame.to_ndarray() for frame in batch]))
            else:
                yield np.stack(list(to_arrays(batch)))
