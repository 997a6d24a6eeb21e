"""The policy types of co-trained checkpoints: lerobot's own, with a config that shows the robot's widths.

lerobot refuses a checkpoint whose config disagrees with the simulator or the robot, before any processor has run. So a
checkpoint declares the robot's state and action, and says apart how many shared values its network adds to them.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, fields
from functools import partial
from pathlib import Path
from typing import Any

from lerobot.configs import PolicyFeature, PreTrainedConfig
from lerobot.policies.act import ACTConfig, ACTPolicy
from lerobot.policies.pi0 import PI0Config, PI0Policy
from lerobot.policies.pi05 import PI05Config, PI05Policy
from lerobot.policies.smolvla import SmolVLAConfig, SmolVLAPolicy
from torch import Tensor

PREFIX = "sieve_"  # Checkpoints store the types and the field below, so neither may change.

Features = dict[str, PolicyFeature]


@dataclass
class CoTrained:
    shared_widths: dict[str, int] = field(default_factory=dict)  # Of the state and of the action.


@PreTrainedConfig.register_subclass(PREFIX + "act")
@dataclass
class SieveACTConfig(CoTrained, ACTConfig): ...


@PreTrainedConfig.register_subclass(PREFIX + "smolvla")
@dataclass
class SieveSmolVLAConfig(CoTrained, SmolVLAConfig): ...


@PreTrainedConfig.register_subclass(PREFIX + "pi0")
@dataclass
class SievePI0Config(CoTrained, PI0Config): ...


@PreTrainedConfig.register_subclass(PREFIX + "pi05")
@dataclass
class SievePI05Config(CoTrained, PI05Config): ...


class _JoinedInside:
    """A stock policy reads its widths from its config, both when it is built and when it acts."""

    config: PreTrainedConfig

    def __init__(self, config: PreTrainedConfig, **keywords: Any) -> None:
        with _joined_widths(config):
            super().__init__(config, **keywords)  # type: ignore[call-arg]

    def select_action(self, *arguments: Any, **keywords: Any) -> Tensor:
        with _joined_widths(self.config):
            return super().select_action(*arguments, **keywords)  # type: ignore[misc]

    def predict_action_chunk(self, *arguments: Any, **keywords: Any) -> Tensor:
        with _joined_widths(self.config):
            return super().predict_action_chunk(*arguments, **keywords)  # type: ignore[misc]


# lerobot finds each of these by its config's name.
class SieveACTPolicy(_JoinedInside, ACTPolicy): ...


class SieveSmolVLAPolicy(_JoinedInside, SmolVLAPolicy): ...


class SievePI0Policy(_JoinedInside, PI0Policy): ...


class SievePI05Policy(_JoinedInside, PI05Policy): ...


def as_stock(config: PreTrainedConfig) -> PreTrainedConfig:
    """The config that a co-trained checkpoint was trained with."""
    with _joined_widths(config):
        stock_class = PreTrainedConfig.get_choice_class(config.type.removeprefix(PREFIX))
        return stock_class(**_arguments(config, stock_class))


def save_as_co_trained(stock: PreTrainedConfig, shared_widths: dict[str, int]) -> None:
    """From now on, that is what its checkpoints hold. In memory, and so in training, it stays stock."""
    stock._save_pretrained = partial(_save_co_trained, stock, shared_widths)


def _save_co_trained(stock: PreTrainedConfig, shared_widths: dict[str, int], folder: Path) -> None:
    co_trained_class = PreTrainedConfig.get_choice_class(PREFIX + stock.type)
    config = co_trained_class(**_arguments(stock, type(stock)), shared_widths=shared_widths)
    taken_off = {key: -width for key, width in shared_widths.items()}
    config.input_features = _widened(stock.input_features, taken_off)
    config.output_features = _widened(stock.output_features, taken_off)
    config._save_pretrained(folder)


@contextmanager
def _joined_widths(config: PreTrainedConfig) -> Iterator[None]:
    """Shows the config as the network sees it. That has no shared values left to add, so this may be nested."""
    shown = config.input_features, config.output_features, config.shared_widths
    config.input_features = _widened(config.input_features, config.shared_widths)
    config.output_features = _widened(config.output_features, config.shared_widths)
    config.shared_widths = {}
    try:
        yield
    finally:
        config.input_features, config.output_features, config.shared_widths = shown


def _widened(features: Features, added: dict[str, int]) -> Features:
    return {
        key: PolicyFeature(feature.type, (feature.shape[0] + added[key],)) if key in added else feature
        for key, feature in features.items()
    }


def _arguments(config: PreTrainedConfig, config_class: type) -> dict[str, object]:
    return {entry.name: getattr(config, entry.name) for entry in fields(config_class) if entry.init}
