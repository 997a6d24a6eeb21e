"""The loss of SiMDex."""

import torch
from torch import Tensor


def masked_flow_matching_loss(predicted: Tensor, target: Tensor, mask: Tensor) -> Tensor:
    """sum of m (predicted - target)^2 / sum of m. `mask` broadcasts, and even a NaN under it has no effect."""
    counted = mask.bool().expand_as(predicted)
    return torch.where(counted, predicted - target, 0).square().sum() / counted.sum().clamp(min=1)
