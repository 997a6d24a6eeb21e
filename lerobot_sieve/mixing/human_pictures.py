"""Encode pictures as one of the robot's cameras has them, whether as video or as images in the rows."""

import io
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import repeat

import numpy as np
import pyarrow as pa
from PIL import Image

from lerobot_sieve.dataset.columns import IMAGE_TYPE
from lerobot_sieve.video.clip import Clip
from lerobot_sieve.video.encode import ANY_PLAYER_PIXELS, encode_pictures

MODES_OF_32_BITS = ("F", "I")  # As Pillow names them. PNG holds at most 16 bits a value.


@dataclass(frozen=True, kw_only=True)
class VideoCamera:
    """Human clips get the codec and the pixel format of the robot's, or lerobot could not merge the files."""

    height: int
    width: int
    fps: float
    codec: str
    pixel_format: str

    @staticmethod
    def like(clip: Clip, fps: float) -> "VideoCamera":
        return VideoCamera(
            height=clip.stream.height,
            width=clip.stream.width,
            fps=fps,
            codec=clip.codec,
            pixel_format=clip.pixel_format or ANY_PLAYER_PIXELS,
        )

    def showing(self, pictures: Iterator[np.ndarray]) -> Clip:
        return encode_pictures(pictures, self.fps, self.codec, self.pixel_format)

    def blank(self, count: int) -> Clip:
        black = np.zeros((self.height, self.width, 3), np.uint8)
        return self.showing(repeat(black, count))


@dataclass(frozen=True, kw_only=True)
class ImageCamera:
    """Human images get the channels and the bit depth of the robot's, or a batch of both could not be stacked."""

    height: int
    width: int
    mode: str  # Pillow's.

    @staticmethod
    def like(images: pa.Array) -> "ImageCamera":
        encoded = images[0]["bytes"].as_py()
        image = Image.open(io.BytesIO(encoded))
        return ImageCamera(height=image.height, width=image.width, mode=image.mode)

    def showing(self, pictures: Iterator[np.ndarray]) -> pa.Array:
        images = (Image.fromarray(picture).convert(self.mode) for picture in pictures)
        return _column([self._encoded(image) for image in images])

    def blank(self, count: int) -> pa.Array:
        return _column([self._black_image] * count)

    @cached_property
    def _black_image(self) -> bytes:
        return self._encoded(Image.new(self.mode, (self.width, self.height)))

    def _encoded(self, image: Image.Image) -> bytes:
        file = io.BytesIO()
        if self.mode in MODES_OF_32_BITS:
            image.save(file, "TIFF", compression="tiff_adobe_deflate")
        else:
            image.save(file, "PNG", compress_level=1)
        return file.getvalue()


def _column(images: list[bytes]) -> pa.Array:
    return pa.array([{"bytes": image} for image in images], IMAGE_TYPE)
