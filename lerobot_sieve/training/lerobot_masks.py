"""Mask the loss of lerobot's ACT, SmolVLA, pi0 and pi0.5, which take no mask for single values.

Each policy divides the summed loss by the number of values in its unpadded steps. So scaling each value's loss by

    m * (values in unpadded steps) / (real values),    where m is 1 for a real value and 0 for any other,

makes it the mean over real values alone.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

from lerobot.configs import PreTrainedConfig
from lerobot.policies import PreTrainedPolicy
from torch import Tensor
from torch.nn import functional

from lerobot_sieve.dataset.mix_columns import ACTION, STATE

FLOW_POLICIES = ("smolvla", "pi0", "pi05")
MASKED_POLICIES = ("act", *FLOW_POLICIES)
# lerobot's preprocessing drops the keys that it does not know, except those with _is_pad in their name.
PLACEHOLDER_KEYS = {ACTION: "sieve.action_is_pad", STATE: "sieve.state_is_pad"}
PADDING_MASK = "_padding_mask"  # After a camera's key: false where it shows filler. SmolVLA reads this itself.


def apply_masks(policy: PreTrainedPolicy) -> None:
    """Make the policy's loss the mean over real values alone. Its class and its checkpoints stay stock."""
    # These are callable objects, since accelerate would rebind a method to the policy under mixed precision.
    network = _MaskedNetwork(policy.model.forward, is_flow=policy.config.type in FLOW_POLICIES)
    policy.model.forward = network
    policy.forward = _MaskedPolicy(policy.forward, network)
    if hasattr(policy, "_preprocess_images"):
        policy._preprocess_images = partial(_with_filler_masked, policy._preprocess_images, policy.config)


def _with_filler_masked(
    stock: Callable[..., tuple[list[Tensor], list[Tensor]]], config: PreTrainedConfig, batch: dict[str, Tensor]
) -> tuple[list[Tensor], list[Tensor]]:
    """pi0 and pi0.5 keep a mask for each camera, with those in the batch first, but take none from the batch."""
    images, masks = stock(batch)
    for position, camera in enumerate(key for key in config.image_features if key in batch):
        masks[position] = masks[position] & batch.get(camera + PADDING_MASK, True)
    return images, masks


class _MaskedNetwork:
    """Stands in for the `forward` of the network inside a policy."""

    def __init__(self, stock_forward: Callable[..., Any], is_flow: bool) -> None:
        self.scaled_mask: Tensor | None = None  # (batch, steps, values). It is set only while a loss is computed.
        self._stock_forward = stock_forward
        self._is_flow = is_flow

    def __call__(self, *arguments: Any, **keywords: object) -> object:
        output = self._stock_forward(*arguments, **keywords)
        if self.scaled_mask is None:
            return output
        if self._is_flow:  # These networks return each value's loss, padded to their own width.
            padding = output.shape[-1] - self.scaled_mask.shape[-1]
            return output * functional.pad(self.scaled_mask, (0, padding))
        # ACT's takes the batch and returns its prediction. Its loss is L1, so scaling the error scales the loss.
        target = arguments[0][ACTION]
        predicted, latent = output
        return target + self.scaled_mask * (predicted - target), latent


class _MaskedPolicy:
    """Stands in for a policy's `forward`, which computes the loss."""

    def __init__(self, stock_forward: Callable[..., object], network: _MaskedNetwork) -> None:
        self._stock_forward = stock_forward
        self._network = network

    def __call__(self, batch: dict[str, Tensor], *arguments: object, **keywords: object) -> object:
        self._network.scaled_mask = _scaled_mask(batch)
        try:
            return self._stock_forward(_with_placeholders_zeroed(batch), *arguments, **keywords)
        finally:
            self._network.scaled_mask = None


def _with_placeholders_zeroed(batch: dict[str, Tensor]) -> dict[str, Tensor]:
    """They are inputs too, so masking the loss is not enough."""
    zeroed = dict(batch)
    for key, placeholder_key in PLACEHOLDER_KEYS.items():
        is_placeholder = batch[placeholder_key]
        if batch[key].ndim == 3:  # (batch, steps, values)
            is_placeholder = is_placeholder[:, None]
        zeroed[key] = batch[key].masked_fill(is_placeholder, 0)
    return zeroed


def _scaled_mask(batch: dict[str, Tensor]) -> Tensor:
    is_in_episode = ~batch["action_is_pad"][..., None].expand_as(batch[ACTION])
    is_placeholder = batch[PLACEHOLDER_KEYS[ACTION]][:, None]
    is_real = is_in_episode & ~is_placeholder
    scale = is_in_episode.sum() / is_real.sum().clamp(min=1)
    return is_real * scale
