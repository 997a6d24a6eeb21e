"""The encoder of V-JEPA 2, run straight from its weights.

It computes what transformers' VJEPA2Model does, less the predictor, with the per-call work done once:
one product for queries, keys and values, rotary tables per input size, and matrices packed for the CPU.
"""

import json
from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np
import torch
from safetensors import safe_open
from torch import Tensor
from torch.nn import functional

from lerobot_sieve.encoders.devices import Precision, choose_device, fastest_precision
from lerobot_sieve.encoders.kernels import Linear, make_attention, make_linear
from lerobot_sieve.support.errors import SieveError

PIXEL_MEAN, PIXEL_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
CPU_TOKENS_PER_BATCH, GPU_TOKENS_PER_BATCH = 1024, 32768
Weights = Callable[[str], Tensor]


class VJepa:
    def __init__(self, folder: Path, device: str | None = None, precision: Precision | None = None) -> None:
        config = json.loads((folder / "config.json").read_bytes())
        if config.get("model_type") != "vjepa2" or config.get("hidden_act") != "gelu":
            raise SieveError(f"--encoder.model: {folder} is not a V-JEPA 2 model. Pass other encoders from Python.")
        self.device = choose_device(device)
        self.precision = precision or fastest_precision(self.device)
        self.patch, self.tubelet = config["patch_size"], config["tubelet_size"]
        self.heads, self.epsilon = config["num_attention_heads"], config["layer_norm_eps"]
        with safe_open(folder / "model.safetensors", "pt") as file:
            prefix = "vjepa2.encoder." if "vjepa2.encoder.layernorm.weight" in file.keys() else "encoder."  # noqa: SIM118

            def weights(name: str) -> Tensor:
                return file.get_tensor(prefix + name).to(self.device, torch.float32)

            self.embedding = weights("embeddings.patch_embeddings.proj.weight").flatten(1)
            self.embedding_bias = weights("embeddings.patch_embeddings.proj.bias")
            self.layers = [Layer(weights, f"layer.{number}.", self) for number in range(config["num_hidden_layers"])]
            self.final_norm = weights("layernorm.weight"), weights("layernorm.bias")

    def encode(self, clips: np.ndarray) -> np.ndarray:
        """(clips, 8, H, W, 3) uint8 to (clips, 3 * width): the first, middle and last time steps, each averaged."""
        _, frames, height, width, _ = clips.shape
        tokens = frames // self.tubelet * (height // self.patch) * (width // self.patch)
        batch_size = max(1, (CPU_TOKENS_PER_BATCH if self.device.type == "cpu" else GPU_TOKENS_PER_BATCH) // tokens)
        with torch.inference_mode():
            steps = torch.cat([self._time_steps(batch) for batch in torch.from_numpy(clips).split(batch_size)])
            return steps[:, [0, steps.shape[1] // 2, -1]].flatten(1).cpu().numpy()

    def _time_steps(self, clips: Tensor) -> Tensor:
        count, frames, height, width, _ = clips.shape
        grid = frames // self.tubelet, height // self.patch, width // self.patch
        mean, std = torch.tensor([PIXEL_MEAN, PIXEL_STD], device=self.device) * 255
        pixels = (clips.to(self.device) - mean) / std
        tubes = pixels.view(count, grid[0], self.tubelet, grid[1], self.patch, grid[2], self.patch, 3)
        tubes = tubes.permute(0, 1, 3, 5, 7, 2, 4, 6).reshape(count, -1, self.embedding.shape[1])
        # The residual stream stays in fp32 whatever the products use; that is what keeps the cosine to stock high.
        stream = functional.linear(tubes, self.embedding, self.embedding_bias)
        rotary = rotary_tables(grid, stream.shape[-1] // self.heads, self.device, self.precision.dtype)
        for layer in self.layers:
            layer.update(stream, rotary)
        stream = functional.layer_norm(stream, stream.shape[-1:], *self.final_norm, self.epsilon)
        return stream.view(count, grid[0], -1, stream.shape[-1]).mean(2)


class Layer:
    def __init__(self, weights: Weights, prefix: str, model: VJepa) -> None:
        self.heads, self.epsilon, self.dtype = model.heads, model.epsilon, model.precision.dtype
        self.attend = make_attention(model.device, model.precision)

        def pair(name: str) -> tuple[Tensor, Tensor]:
            return weights(f"{prefix}{name}.weight"), weights(f"{prefix}{name}.bias")

        def after_norm(norm: str, weight: Tensor, bias: Tensor, gelu: bool = False) -> Linear:
            scale, shift = pair(norm)
            return make_linear(weight * scale, bias + weight @ shift, model.precision, gelu)

        query, key, value = (pair(f"attention.{name}") for name in ("query", "key", "value"))
        # Listing each head's even channels before its odd ones turns the rotation's pair swap into a swap of halves.
        order = torch.arange(len(query[1])).view(self.heads, -1, 2).transpose(1, 2).flatten()
        weight, bias = (torch.cat([q[order], k[order], v]) for q, k, v in zip(query, key, value, strict=True))
        self.qkv = after_norm("norm1", weight, bias)
        self.project = make_linear(*pair("attention.proj"), model.precision)
        self.expand = after_norm("norm2", *pair("mlp.fc1"), gelu=True)
        self.contract = make_linear(*pair("mlp.fc2"), model.precision)

    def update(self, stream: Tensor, rotary: tuple[Tensor, Tensor]) -> None:
        """Add attention and the MLP to `stream`, (clips, tokens, width), in place."""
        cos, sin = rotary
        qkv = self.qkv(self._normalised(stream)).unflatten(-1, (3, self.heads, -1))
        pairs = qkv[:, :, :2].unflatten(-1, (2, -1))
        query, key = (pairs * cos).addcmul_(pairs.flip(-2), sin).flatten(-2).permute(2, 0, 3, 1, 4)
        attended = self.attend(query, key, qkv[:, :, 2].transpose(1, 2))
        stream += self.project(attended.transpose(1, 2).flatten(2))
        stream += self.contract(self.expand(self._normalised(stream)))

    def _normalised(self, stream: Tensor) -> Tensor:
        return functional.layer_norm(stream, stream.shape[-1:], eps=self.epsilon).to(self.dtype)


@cache
def rotary_tables(
    grid: tuple[int, int, int], head_size: int, device: torch.device, dtype: torch.dtype
) -> tuple[Tensor, Tensor]:
    """Cosines and signed sines, (tokens, 1, 1, 2, head_size / 2), for even and odd channels.

    Time, row and column each turn a third of the head. The checkpoint was trained with its frequencies tiled
    across a third rather than repeated in pairs, so the two channels of a pair turn by different angles.
    """
    half = head_size // 3 // 2
    frequencies = (10000.0 ** -(torch.arange(half) / half)).repeat(2)
    positions = torch.cartesian_prod(*(torch.arange(size) for size in grid))
    angles = functional.pad((positions[..., None] * frequencies).flatten(1), (0, head_size - 6 * half))
    angles = angles.view(-1, 1, 1, head_size // 2, 2).transpose(-1, -2)
    signs = torch.tensor([[-1.0], [1.0]])
    return angles.cos().contiguous().to(device, dtype), (angles.sin() * signs).contiguous().to(device, dtype)
