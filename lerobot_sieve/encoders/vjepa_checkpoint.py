"""Read a V-JEPA 2 model as transformers saves it, without importing transformers."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import torch
from safetensors import safe_open
from torch import Tensor

from lerobot_sieve.encoders.kernels import Affine
from lerobot_sieve.support.errors import SieveError


@dataclass(frozen=True)
class Architecture:
    patch_size: int  # Pixels.
    frames_per_step: int
    layer_count: int
    heads: int
    epsilon: float  # Of the layer norms.


@dataclass(frozen=True)
class Weights:
    """The tensors whose names start with `prefix`. Each is read when it is asked for."""

    read: Callable[[str], Tensor]
    prefix: str
    device: torch.device

    def under(self, name: str) -> "Weights":
        return replace(self, prefix=f"{self.prefix}.{name}")

    def affine(self, name: str) -> Affine:
        return Affine(weight=self._tensor(f"{name}.weight"), bias=self._tensor(f"{name}.bias"))

    def _tensor(self, name: str) -> Tensor:
        return self.read(f"{self.prefix}.{name}").to(self.device, torch.float32)


def read_architecture(folder: Path) -> Architecture:
    config = json.loads((folder / "config.json").read_bytes())
    if config.get("model_type") != "vjepa2" or config.get("hidden_act") != "gelu":
        raise SieveError(f"--encoder.model: {folder} is not a V-JEPA 2 model. Pass other encoders from Python.")
    return Architecture(
        patch_size=config["patch_size"],
        frames_per_step=config["tubelet_size"],
        layer_count=config["num_hidden_layers"],
        heads=config["num_attention_heads"],
        epsilon=config["layer_norm_eps"],
    )


@contextmanager
def open_weights(folder: Path, device: torch.device) -> Iterator[Weights]:
    """The encoder's weights, whether it was saved alone or inside a classifier."""
    with safe_open(folder / "model.safetensors", "pt") as file:
        names = file.keys()
        prefix = "vjepa2.encoder" if "vjepa2.encoder.layernorm.weight" in names else "encoder"
        yield Weights(read=file.get_tensor, prefix=prefix, device=device)
