"""Masks and wider projections for lerobot's ACT, SmolVLA, pi0 and pi0.5.

With lerobot_trainer.py, this holds all that depends on lerobot's internals.
"""

from typing import Any

import torch
from torch import Tensor, nn

from lerobot_sieve.dataset.mix_columns import ACTION, STATE

FLOW_POLICIES = ("smolvla", "pi0", "pi05")
MASKED_POLICIES = ("act", *FLOW_POLICIES)
# lerobot's preprocessing drops the keys that it does not know, except those with _is_pad in their name.
PLACEHOLDER_KEYS = {ACTION: "sieve.action_is_pad", STATE: "sieve.state_is_pad"}


def apply_masks(policy: Any) -> None:
    """Make the policy's loss the mean over real values alone. Its class and its checkpoints stay stock."""
    policy_forward, network_forward = policy.forward, policy.model.forward
    scaled_mask: Tensor | None = None

    def forward(batch: dict[str, Any], *args: Any, **kwargs: Any) -> Any:
        nonlocal scaled_mask
        batch = dict(batch)
        for key, is_placeholder in ((key, batch[name]) for key, name in PLACEHOLDER_KEYS.items()):
            batch[key] = batch[key].masked_fill(is_placeholder[:, None] if batch[key].ndim == 3 else is_placeholder, 0)
        # Each policy divides by all the values of its unpadded steps. The scale turns that into the real ones.
        in_episode = ~batch["action_is_pad"][..., None].expand_as(batch[ACTION])
        is_real = in_episode & ~batch[PLACEHOLDER_KEYS[ACTION]][:, None]
        scaled_mask = is_real * (in_episode.sum() / is_real.sum().clamp(min=1))
        try:
            return policy_forward(batch, *args, **kwargs)
        finally:
            scaled_mask = None

    def masked_network(*args: Any, **kwargs: Any) -> Any:
        output = network_forward(*args, **kwargs)
        if scaled_mask is None:
            return output
        if policy.config.type in FLOW_POLICIES:  # These networks return each value's loss.
            return output * nn.functional.pad(scaled_mask, (0, output.shape[-1] - scaled_mask.shape[-1]))
        target, (predicted, latent) = args[0][ACTION], output
        return target + scaled_mask * (predicted - target), latent

    policy.forward, policy.model.forward = forward, masked_network


def widen(policy: Any, state_width: int, action_width: int) -> None:
    """New weights are zero, so the policy starts out computing what its checkpoint did."""
    for name, layer in policy.model.named_children():
        if name == "action_out_proj":
            _grow(layer, action_width, layer.in_features)
        elif name == "action_in_proj":
            _grow(layer, layer.out_features, action_width)
        elif name.endswith(("state_proj", "history_proj")):
            _grow(layer, layer.out_features, state_width)
    policy.config.max_state_dim, policy.config.max_action_dim = state_width, action_width


def _grow(layer: nn.Linear, outputs: int, inputs: int) -> None:
    more_outputs, more_inputs = outputs - layer.out_features, inputs - layer.in_features
    with torch.no_grad():
        layer.weight = nn.Parameter(
            nn.functional.pad(layer.weight, (0, more_inputs, 0, more_outputs)), layer.weight.requires_grad
        )
        layer.bias = nn.Parameter(nn.functional.pad(layer.bias, (0, more_outputs)), layer.bias.requires_grad)
    layer.out_features, layer.in_features = outputs, inputs
