"""Turn decoded frames into RGB on a device, to the same values as FFmpeg gives on x86.

That is ITU-R BT.601 in limited range, with each term rounded down by itself. V-JEPA 2 notices any other rounding.
"""

import numpy as np
import torch
from torch import Tensor

from lerobot_sieve.video.planes import Planes

BLACK = 16
NO_COLOUR = 128
# The standard's factors, in FFmpeg's fixed point.
LUMA_GAIN = 9539 / 2**13
V_TO_RED = 13075 / 2**13
U_TO_GREEN = -3209 / 2**13
V_TO_GREEN = -6660 / 2**13
U_TO_BLUE = 16525 / 2**13


def rgb_of(frames: Planes | np.ndarray, device: torch.device) -> Tensor:
    """(frames, 3, height, width), as floats from 0 to 255."""
    if not isinstance(frames, Planes):
        return torch.from_numpy(frames).to(device).permute(0, 3, 1, 2).float()

    planes = torch.from_numpy(frames.values).to(device).float()
    count, rows_of_planes, width = planes.shape
    height = rows_of_planes * 2 // 3
    luma = planes[:, :height].sub_(BLACK).mul_(LUMA_GAIN).floor_()
    u, v = planes[:, height:].sub_(NO_COLOUR).view(count, 2, -1).unbind(1)
    to_red = (V_TO_RED * v).floor_()
    to_green = (U_TO_GREEN * u).floor_() + (V_TO_GREEN * v).floor_()
    to_blue = (U_TO_BLUE * u).floor_()
    tints = torch.stack([to_red, to_green, to_blue], dim=1).view(count, 3, height // 2, 1, width // 2)

    # Each tint is shared by two columns, and by two rows.
    by_pair_of_rows = torch.stack([tints, tints], dim=-1).flatten(-2)
    colours = luma.view(count, 1, height // 2, 2, width) + by_pair_of_rows
    return colours.clamp_(0, 255).flatten(2, 3)
