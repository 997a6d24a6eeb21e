"""Turn decoded frames into the square pictures that an encoder takes, in batches, on the encoder's device."""

import torch
from torch import Tensor
from torch.nn import functional

from lerobot_sieve.encoders.colours import rgb_of
from lerobot_sieve.video.footage import Footage
from lerobot_sieve.video.planes import in_batches

RESIZE_OVER_CROP = 256 / 224  # As V-JEPA's own processor has it.


def square_pictures(footage: Footage, side: int, device: torch.device) -> Tensor:
    """(frames, side, side, 3) RGB in uint8."""
    squares = []
    for batch in in_batches(footage.frames()):
        shrunk = _shrunk(rgb_of(batch, device), int(side * RESIZE_OVER_CROP))
        squares.append(_centre(shrunk, side).byte())
    return torch.cat(squares).permute(0, 2, 3, 1).contiguous()


def _shrunk(pictures: Tensor, short_side: int) -> Tensor:
    """V-JEPA 2 notices the difference between FFmpeg's scaler and this one, which its own processor uses."""
    height, width = pictures.shape[-2:]
    short = min(height, width)
    if short <= short_side:
        return pictures
    new_height = height * short_side // short
    new_width = width * short_side // short
    # It works on whole numbers, across and then down.
    for size in ((height, new_width), (new_height, new_width)):
        pictures = functional.interpolate(pictures, size, mode="bilinear", antialias=True).add_(0.5).floor_()
    return pictures


def _centre(pictures: Tensor, side: int) -> Tensor:
    """A picture that is too small gets black below and to the right."""
    height, width = pictures.shape[-2:]
    top = max(0, height - side) // 2
    left = max(0, width - side) // 2
    cropped = pictures[..., top : top + side, left : left + side]
    return functional.pad(cropped, (0, max(0, side - width), 0, max(0, side - height)))
