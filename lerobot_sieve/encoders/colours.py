"""Turn decoded frames into RGB on a device. The numbers are those of ITU-R BT.601 and BT.709."""

import numpy as np
import torch
from torch import Tensor

from lerobot_sieve.video.planes import Planes

# The shares of red and of blue in luma.
BT_601 = (0.299, 0.114)
BT_709 = (0.2126, 0.0722)
NO_COLOUR = 128
# In limited range, luma runs from 16 to 235, and chroma from 16 to 240.
LIMITED_BLACK = 16
LIMITED_LUMA_GAIN = 255 / 219
LIMITED_CHROMA_GAIN = 255 / 224


def rgb_of(frames: Planes | np.ndarray, device: torch.device) -> Tensor:
    """(frames, 3, height, width), as floats from 0 to 255."""
    if not isinstance(frames, Planes):
        return torch.from_numpy(frames).to(device).permute(0, 3, 1, 2).float()

    planes = torch.from_numpy(frames.values).to(device).float()
    count, rows_of_planes, width = planes.shape
    height = rows_of_planes * 2 // 3
    luma = planes[:, :height]
    chroma = planes[:, height:].reshape(count, 2, -1).sub_(NO_COLOUR)
    if not frames.is_full_range:
        luma.sub_(LIMITED_BLACK).mul_(LIMITED_LUMA_GAIN)
        chroma.mul_(LIMITED_CHROMA_GAIN)
    tints = _tint_matrix(*(BT_709 if frames.is_bt709 else BT_601)).to(device) @ chroma
    # Each tint is shared by two columns, and by two rows.
    by_pair_of_rows = tints.view(count, 3, height // 2, 1, width // 2).repeat_interleave(2, dim=-1)
    colours = luma.view(count, 1, height // 2, 2, width) + by_pair_of_rows
    return colours.clamp_(0, 255).flatten(2, 3)


def _tint_matrix(red: float, blue: float) -> Tensor:
    """(3, 2): what the blue and the red difference each add to red, green and blue."""
    green = 1 - red - blue
    to_red = 2 * (1 - red)
    to_blue = 2 * (1 - blue)
    return torch.tensor([[0, to_red], [-to_blue * blue / green, -to_red * red / green], [to_blue, 0]])
