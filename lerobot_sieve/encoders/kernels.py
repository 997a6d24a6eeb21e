"""A linear layer for inference, prepared once for its hardware."""

import platform
from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

from lerobot_sieve.encoders.devices import Precision

Linear = Callable[[Tensor], Tensor]
TYPICAL_ROWS = 1024
SCORES_PER_BLOCK = 2**21


def make_linear(weight: Tensor, bias: Tensor, precision: Precision, gelu: bool = False) -> Linear:
    weight, bias = weight.to(precision.dtype), bias.to(precision.dtype)
    if weight.is_cpu and torch.backends.mkldnn.is_available() and platform.machine() in ("x86_64", "AMD64"):
        # torch's own linear repacks the matrix on every call. These are the operators that its compiler emits.
        packed = torch.ops.mkldnn._reorder_linear_weight(weight, TYPICAL_ROWS)
        name, variant = ("gelu", "none") if gelu else ("none", "")
        return lambda inputs: torch.ops.mkldnn._linear_pointwise(inputs, packed, bias, name, [], variant)
    if gelu:
        return lambda inputs: functional.gelu(functional.linear(inputs, weight, bias))
    return lambda inputs: functional.linear(inputs, weight, bias)


def make_attention(device: torch.device, precision: Precision) -> Callable[[Tensor, Tensor, Tensor], Tensor]:
    """Takes queries, keys and values as (clips, heads, tokens, head size)."""
    has_slow_fused_kernel = device.type == "cpu" and not torch.cpu._is_amx_tile_supported()
    return _attend_in_blocks if has_slow_fused_kernel else functional.scaled_dot_product_attention


def _attend_in_blocks(query: Tensor, key: Tensor, value: Tensor) -> Tensor:
    """Plain products reach oneDNN's kernels, which the fused one does only with AMX. A block's scores stay in cache."""
    heads = max(1, SCORES_PER_BLOCK // query.shape[2] ** 2)
    blocks = (part.flatten(0, 1).contiguous().split(heads) for part in (query * query.shape[-1] ** -0.5, key, value))
    return torch.cat([(q @ k.mT).softmax(-1) @ v for q, k, v in zip(*blocks, strict=True)]).view(query.shape)
