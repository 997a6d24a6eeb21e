"""Linear layers and attention for inference, each prepared once for its hardware."""

import platform
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from lerobot_sieve.encoders.devices import Precision, cpu_has

Linear = Callable[[Tensor], Tensor]
Attention = Callable[[Tensor, Tensor, Tensor], Tensor]
FIRST_UNTRIED_TORCH = "2.17"  # Packing takes private operators, so from here on the public layer is used.
TYPICAL_ROWS = 1024  # The tokens of one clip at 256 px. oneDNN takes it as a hint for the packing.
SCORES_PER_BLOCK = 2**21  # Two heads of such a clip, or 4 MB in bf16. It was not tuned for other CPUs' caches.


@dataclass(frozen=True)
class Affine:
    """The parameters of a linear layer or of a norm."""

    weight: Tensor
    bias: Tensor


def make_linear(layer: Affine, precision: Precision, gelu: bool = False) -> Linear:
    """With `gelu`, that activation follows the product."""
    weight = layer.weight.to(precision.dtype)
    bias = layer.bias.to(precision.dtype)
    if weight.is_cpu and _can_pack():
        return _packed_linear(weight, bias, gelu)

    def linear(inputs: Tensor) -> Tensor:
        outputs = functional.linear(inputs, weight, bias)
        return functional.gelu(outputs) if gelu else outputs

    return linear


def _can_pack() -> bool:
    is_x86 = platform.machine() in ("x86_64", "AMD64")
    return is_x86 and torch.backends.mkldnn.is_available() and torch.__version__ < FIRST_UNTRIED_TORCH


def _packed_linear(weight: Tensor, bias: Tensor, gelu: bool) -> Linear:
    """torch's own linear repacks the matrix on every call. These are the operators that its compiler emits."""
    packed = torch.ops.mkldnn._reorder_linear_weight(weight, TYPICAL_ROWS)
    activation = "gelu" if gelu else "none"
    approximation = "none" if gelu else ""

    def linear(inputs: Tensor) -> Tensor:
        return torch.ops.mkldnn._linear_pointwise(inputs, packed, bias, activation, [], approximation)

    return linear


def make_attention(device: torch.device) -> Attention:
    """Takes queries, keys and values as (clips, heads, tokens, head size)."""
    if device.type == "cpu" and not cpu_has("amx_tile"):
        return _attend_in_blocks
    return functional.scaled_dot_product_attention


def _attend_in_blocks(query: Tensor, key: Tensor, value: Tensor) -> Tensor:
    """Plain products reach oneDNN's kernels, which the fused one does only with AMX. A block's scores stay in cache."""
    _, _, tokens, head_size = query.shape
    heads_per_block = max(1, SCORES_PER_BLOCK // tokens**2)
    queries = _in_blocks(query * head_size**-0.5, heads_per_block)
    keys = _in_blocks(key, heads_per_block)
    values = _in_blocks(value, heads_per_block)
    attended = [(q @ k.mT).softmax(-1) @ v for q, k, v in zip(queries, keys, values, strict=True)]
    return torch.cat(attended).view(query.shape)


def _in_blocks(heads: Tensor, heads_per_block: int) -> tuple[Tensor, ...]:
    return heads.flatten(0, 1).contiguous().split(heads_per_block)
