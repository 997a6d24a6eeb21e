"""Turn frames and stored images into RGB arrays of a chosen size."""

import io
from collections.abc import Iterable, Iterator

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from lerobot_sieve.support.errors import SieveError


def shrunk_size(width: int, height: int, short_side: int | None) -> tuple[int, int]:
    if short_side is None or short_side >= min(width, height):
        return width, height
    scale = short_side / min(width, height)
    return max(1, round(width * scale)), max(1, round(height * scale))


def to_arrays(
    frames: Iterable[av.VideoFrame], short_side: int | None = None, pixels: str = "rgb24"
) -> Iterator[np.ndarray]:
    """Scale and convert in one pass. Nothing is enlarged."""
    reformatter = VideoReformatter()  # A frame's own would rebuild the scaler every time.
    for frame in frames:
        width, height = shrunk_size(frame.width, frame.height, short_side)
        yield reformatter.reformat(frame, width, height, pixels).to_ndarray()


def squeezed(frames: Iterable[av.VideoFrame], height: int, width: int) -> Iterator[np.ndarray]:
    """The whole picture in RGB, with each new pixel the mean of those that it covers."""
    reformatter = VideoReformatter()
    for frame in frames:
        yield reformatter.reformat(frame, width, height, "rgb24", interpolation="AREA").to_ndarray()


def image_frames(images: Iterable[bytes]) -> Iterator[av.VideoFrame]:
    for data in images:
        yield av.VideoFrame.from_ndarray(stored_pixels(data, "RGB"), format="rgb24")


def stored_pixels(data: bytes, mode: str | None = None) -> np.ndarray:
    """An image file's values: as they are, or in one of Pillow's modes."""
    from PIL import Image

    try:
        image = Image.open(io.BytesIO(data))
        return np.asarray(image.convert(mode) if mode else image)
    except (OSError, Image.DecompressionBombError) as error:
        raise SieveError(f"An image stored in the rows does not decode ({error})") from error


def centre_crop(pictures: np.ndarray, height: int, width: int) -> np.ndarray:
    """Crop (..., H, W, 3)."""
    top = (pictures.shape[-3] - height) // 2
    left = (pictures.shape[-2] - width) // 2
    return pictures[..., top : top + height, left : left + width, :]


def fitted(frames: Iterable[av.VideoFrame], height: int, width: int) -> Iterator[np.ndarray]:
    """Fill another camera's picture without stretching."""
    reformatter = VideoReformatter()
    for frame in frames:
        scale = max(height / frame.height, width / frame.width)
        scaled_width = max(width, round(frame.width * scale))
        scaled_height = max(height, round(frame.height * scale))
        scaled = reformatter.reformat(frame, scaled_width, scaled_height, "rgb24")
        yield centre_crop(scaled.to_ndarray(), height, width)
