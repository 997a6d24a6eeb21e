"""Chosen frames of one episode's camera, not yet decoded. These are small, and can be sent to another process."""

from collections.abc import Iterator
from dataclasses import dataclass

import av
import numpy as np

from lerobot_sieve.support.cache import digest
from lerobot_sieve.support.zipped import stamp_of_file
from lerobot_sieve.video.clip import Span, read_clip
from lerobot_sieve.video.pictures import image_frames, to_arrays


@dataclass(frozen=True)
class VideoFootage:
    span: Span
    rows: np.ndarray

    def address(self) -> bytes:
        """Identifies the frames without reading them, for as long as the file is left alone."""
        shown_at = None if self.span.shown_at is None else self.span.shown_at.tobytes()
        return digest(stamp_of_file(self.span.path), self.span.length, shown_at, self.rows.tobytes())

    def content(self) -> bytes:
        """Identifies the frames wherever they are copied."""
        return digest(read_clip(self.span).digest(), self.rows.tobytes())

    def frame_addresses(self) -> list[bytes]:
        stamp = stamp_of_file(self.span.path)
        frames = self.rows if self.span.shown_at is None else self.span.shown_at[self.rows]
        return [digest(stamp, frame) for frame in frames.tolist()]

    def at(self, positions: np.ndarray) -> "VideoFootage":
        return VideoFootage(self.span, self.rows[positions])

    def frames(self, short_side: int | None = None) -> Iterator[av.VideoFrame]:
        return read_clip(self.span).frames(self.rows, short_side)


@dataclass(frozen=True)
class ImageFootage:
    images: list[bytes]

    def content(self) -> bytes:
        return digest(*self.images)

    address = content

    def frame_addresses(self) -> list[bytes]:
        return [digest(image) for image in self.images]

    def at(self, positions: np.ndarray) -> "ImageFootage":
        return ImageFootage([self.images[position] for position in positions])

    def frames(self, short_side: int | None = None) -> Iterator[av.VideoFrame]:
        return image_frames(self.images)


Footage = VideoFootage | ImageFootage


def pictures_of(footage: Footage, short_side: int | None = None, pixels: str = "rgb24") -> np.ndarray:
    """(frames, height, width, 3) in uint8, or with no last axis for "gray"."""
    return np.stack(list(to_arrays(footage.frames(short_side), short_side, pixels)))
