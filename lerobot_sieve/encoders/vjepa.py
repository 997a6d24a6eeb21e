"""The encoder of V-JEPA 2, run straight from its weights.

It computes what transformers' VJEPA2Model does, less the predictor, with the per-call work done once:
one product for queries, keys and values, rotary tables per input size, and matrices packed for the CPU.
"""

from dataclasses import dataclass
from functools import cache
from math import prod
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from lerobot_sieve.encoders.devices import Precision, choose_device, fastest_precision
from lerobot_sieve.encoders.kernels import Affine, make_attention, make_linear
from lerobot_sieve.encoders.vjepa_checkpoint import Architecture, Weights, open_weights, read_architecture

# These three are the checkpoint's: ImageNet's pixel statistics, and the usual base of rotary positions.
PIXEL_MEAN = (0.485, 0.456, 0.406)
PIXEL_STD = (0.229, 0.224, 0.225)
ROTARY_BASE = 10000.0
CPU_TOKENS_PER_BATCH = 1024  # One clip at 256 px.
GPU_TOKENS_PER_BATCH = 32768  # 32 such clips. It is a guess, and has never been timed.


class Grid(NamedTuple):
    """How many tokens a clip has along each axis. A token is a patch of a few consecutive frames."""

    steps: int
    rows: int
    columns: int


@dataclass(frozen=True)
class Rotary:
    """Each is (tokens, 1, 1, 2, head size / 2), for a head's even channels and its odd ones."""

    cosines: Tensor
    signed_sines: Tensor


class VJepa:
    """An Encoder."""

    def __init__(self, folder: Path, device: str | None = None, precision: Precision | None = None) -> None:
        self.architecture = read_architecture(folder)
        self.device = choose_device(device)
        self.precision = precision or fastest_precision(self.device)
        with open_weights(folder, self.device) as weights:
            self.embedding = weights.affine("embeddings.patch_embeddings.proj")
            self.layers = [
                Layer(weights.under(f"layer.{number}"), self.architecture, self.precision)
                for number in range(self.architecture.layer_count)
            ]
            self.final_norm = weights.affine("layernorm")

    def encode(self, clips: np.ndarray | Tensor) -> np.ndarray:
        """(clips, 8, H, W, 3) uint8 to (clips, 3 * width): the first, middle and last time steps, each averaged."""
        _, frames, height, width, _ = clips.shape
        patch = self.architecture.patch_size
        grid = Grid(steps=frames // self.architecture.frames_per_step, rows=height // patch, columns=width // patch)
        tokens_per_batch = CPU_TOKENS_PER_BATCH if self.device.type == "cpu" else GPU_TOKENS_PER_BATCH
        batches = torch.as_tensor(clips).split(max(1, tokens_per_batch // prod(grid)))
        with torch.inference_mode():
            steps = torch.cat([self._time_steps(batch, grid) for batch in batches])
            first_middle_last = steps[:, [0, grid.steps // 2, -1]]
            return first_middle_last.flatten(1).cpu().numpy()

    def _time_steps(self, clips: Tensor, grid: Grid) -> Tensor:
        """(clips, steps, width): the mean of each step's tokens."""
        pixels = self._token_pixels(clips, grid)
        # The residual stream stays in fp32 whatever the products use; that is what keeps the cosine to stock high.
        stream = functional.linear(pixels, self.embedding.weight.flatten(1), self.embedding.bias)
        width = stream.shape[-1]
        rotary = rotary_tables(grid, width // self.architecture.heads, self.device, self.precision.dtype)
        for layer in self.layers:
            layer.update(stream, rotary)
        norm = self.final_norm
        stream = functional.layer_norm(stream, (width,), norm.weight, norm.bias, self.architecture.epsilon)
        return stream.view(len(clips), grid.steps, -1, width).mean(2)

    def _token_pixels(self, clips: Tensor, grid: Grid) -> Tensor:
        """(clips, tokens, values): each token's normalised pixels, in the order of the embedding's kernel."""
        mean = torch.tensor(PIXEL_MEAN, device=self.device) * 255
        std = torch.tensor(PIXEL_STD, device=self.device) * 255
        pixels = (clips.to(self.device) - mean) / std
        frames = self.architecture.frames_per_step
        patch = self.architecture.patch_size
        # From (clip, step, frame, row, y, column, x, colour) to (clip, step, row, column, colour, frame, y, x).
        pixels = pixels.view(len(clips), grid.steps, frames, grid.rows, patch, grid.columns, patch, 3)
        return pixels.permute(0, 1, 3, 5, 7, 2, 4, 6).reshape(len(clips), prod(grid), -1)


class Layer:
    """One transformer block."""

    def __init__(self, weights: Weights, architecture: Architecture, precision: Precision) -> None:
        self.heads = architecture.heads
        self.epsilon = architecture.epsilon
        self.dtype = precision.dtype
        self.attend = make_attention(weights.device)

        qkv = _joined_qkv(weights.under("attention"), self.heads)
        self.qkv = make_linear(_after_norm(weights.affine("norm1"), qkv), precision)
        self.project = make_linear(weights.affine("attention.proj"), precision)

        expand = _after_norm(weights.affine("norm2"), weights.affine("mlp.fc1"))
        self.expand = make_linear(expand, precision, gelu=True)
        self.contract = make_linear(weights.affine("mlp.fc2"), precision)

    def update(self, stream: Tensor, rotary: Rotary) -> None:
        """Add attention and the MLP to `stream`, (clips, tokens, width), in place."""
        stream += self._attention(self._normalised(stream), rotary)
        hidden = self.expand(self._normalised(stream))
        stream += self.contract(hidden)

    def _attention(self, inputs: Tensor, rotary: Rotary) -> Tensor:
        qkv = self.qkv(inputs).unflatten(-1, (3, self.heads, -1))  # (clips, tokens, 3, heads, head size)
        query, key = _rotated(qkv[:, :, :2], rotary).permute(2, 0, 3, 1, 4)
        value = qkv[:, :, 2].transpose(1, 2)
        attended = self.attend(query, key, value)  # All are (clips, heads, tokens, head size).
        return self.project(attended.transpose(1, 2).flatten(2))

    def _normalised(self, stream: Tensor) -> Tensor:
        """With no scale or shift, since those are part of the layer that follows."""
        return functional.layer_norm(stream, stream.shape[-1:], eps=self.epsilon).to(self.dtype)


def _after_norm(norm: Affine, linear: Affine) -> Affine:
    """One layer that does a norm's scale and shift, and then the linear layer."""
    return Affine(weight=linear.weight * norm.weight, bias=linear.bias + linear.weight @ norm.bias)


def _joined_qkv(attention: Weights, heads: int) -> Affine:
    query = attention.affine("query")
    key = attention.affine("key")
    value = attention.affine("value")
    # Listing each head's even channels before its odd ones turns the rotation's pair swap into a swap of halves.
    evens_first = torch.arange(len(query.bias)).view(heads, -1, 2).transpose(1, 2).flatten()
    return Affine(
        weight=torch.cat([query.weight[evens_first], key.weight[evens_first], value.weight]),
        bias=torch.cat([query.bias[evens_first], key.bias[evens_first], value.bias]),
    )


def _rotated(heads: Tensor, rotary: Rotary) -> Tensor:
    """(even, odd) becomes (even cos - odd sin, odd cos + even sin)."""
    halves = heads.unflatten(-1, (2, -1))
    rotated = halves * rotary.cosines
    rotated.addcmul_(halves.flip(-2), rotary.signed_sines)
    return rotated.flatten(-2)


@cache
def rotary_tables(grid: Grid, head_size: int, device: torch.device, dtype: torch.dtype) -> Rotary:
    """Time, row and column each turn a third of the head, and any channels that are left over do not turn.

    The checkpoint was trained with its frequencies tiled across a third rather than repeated in pairs, so the two
    channels of a pair turn by different angles.
    """
    pairs_per_axis = head_size // 3 // 2
    exponents = torch.arange(pairs_per_axis) / pairs_per_axis
    frequencies = (ROTARY_BASE**-exponents).repeat(2)
    positions = torch.cartesian_prod(*(torch.arange(size) for size in grid))  # (tokens, 3)
    angles = (positions[..., None] * frequencies).flatten(1)
    angles = functional.pad(angles, (0, head_size - angles.shape[1]))
    by_half = angles.view(-1, 1, 1, head_size // 2, 2).transpose(-1, -2)
    signs = torch.tensor([[-1.0], [1.0]])
    return Rotary(
        cosines=by_half.cos().contiguous().to(device, dtype),
        signed_sines=(by_half.sin() * signs).contiguous().to(device, dtype),
    )
