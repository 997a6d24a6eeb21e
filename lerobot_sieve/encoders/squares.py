"""Decode frames into the square pictures that a video encoder takes."""

import numpy as np

from lerobot_sieve.video.footage import Footage
from lerobot_sieve.video.pictures import centre_crop, shrunk_like_torchvision, to_arrays

RESIZE_OVER_CROP = 256 / 224  # As V-JEPA's own processor has it.


def square_pictures(footage: Footage, side: int) -> np.ndarray:
    """(frames, side, side, 3) RGB in uint8."""
    short_side = int(side * RESIZE_OVER_CROP)
    squares = []
    for picture in to_arrays(footage.frames()):
        shrunk = shrunk_like_torchvision(picture, short_side)
        squares.append(centre_crop(_padded(shrunk, side), side, side))
    return np.stack(squares)


def _padded(picture: np.ndarray, side: int) -> np.ndarray:
    """A picture that is too small gets black below and to the right."""
    height, width, _ = picture.shape
    if min(height, width) >= side:
        return picture
    below = max(0, side - height)
    right = max(0, side - width)
    return np.pad(picture, [(0, below), (0, right), (0, 0)])
