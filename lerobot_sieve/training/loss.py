"""The loss of SiMDex: L = sum of m (predicted - target)^2 / sum of m, for a mask m of zeros and ones."""

import torch
from torch import Tensor


def masked_flow_matching_loss(predicted: Tensor, target: Tensor, mask: Tensor) -> Tensor:
    """The mean squared error over the values that are real.

    Args:
        predicted: The velocity that the policy gives, of any shape.
        target: The true velocity, of the same shape. Even a NaN under the mask has no effect.
        mask: True or 1 where a value is real. It must broadcast to that shape, so for chunks of actions pass
            `batch["sieve.action_mask"][:, None]`.

    Returns:
        A scalar, which is 0 if no value is real.
    """
    is_real = mask.bool().expand_as(predicted)
    errors = torch.where(is_real, predicted - target, 0)
    return errors.square().sum() / is_real.sum().clamp(min=1)
