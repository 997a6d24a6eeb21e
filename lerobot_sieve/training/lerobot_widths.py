"""Widen lerobot's SmolVLA, pi0 and pi0.5, whose checkpoints take 32 values where a mix has more."""

from dataclasses import dataclass

import torch
from lerobot.configs import PreTrainedConfig
from lerobot.policies import PreTrainedPolicy
from torch import nn
from torch.nn import functional


@dataclass(frozen=True)
class Widths:
    """Numbers of values."""

    state: int
    action: int

    def at_least(self, other: "Widths") -> "Widths":
        return Widths(state=max(self.state, other.state), action=max(self.action, other.action))


def padded_widths(config: PreTrainedConfig) -> Widths:
    """What a policy pads its state and action to."""
    return Widths(state=config.max_state_dim, action=config.max_action_dim)


def set_padded_widths(config: PreTrainedConfig, widths: Widths) -> None:
    config.max_state_dim = widths.state
    config.max_action_dim = widths.action


def widen(policy: PreTrainedPolicy, widths: Widths) -> None:
    """New weights are zero, so the policy starts out computing what its checkpoint did."""
    for name, layer in policy.model.named_children():
        if name == "action_out_proj":
            _grow(layer, inputs=layer.in_features, outputs=widths.action)
        elif name == "action_in_proj":
            _grow(layer, inputs=widths.action, outputs=layer.out_features)
        elif name.endswith(("state_proj", "history_proj")):
            _grow(layer, inputs=widths.state, outputs=layer.out_features)
    set_padded_widths(policy.config, widths)


def _grow(layer: nn.Linear, inputs: int, outputs: int) -> None:
    more_inputs = inputs - layer.in_features
    more_outputs = outputs - layer.out_features
    with torch.no_grad():
        weight = functional.pad(layer.weight, (0, more_inputs, 0, more_outputs))
        bias = functional.pad(layer.bias, (0, more_outputs))
    layer.weight = nn.Parameter(weight, layer.weight.requires_grad)
    layer.bias = nn.Parameter(bias, layer.bias.requires_grad)
    layer.in_features = inputs
    layer.out_features = outputs
