"""Choose where a model runs, and in which number format."""

import os
from enum import Enum

import torch

from lerobot_sieve.support.errors import SieveError


class Precision(Enum):
    FP32 = torch.float32
    FP16 = torch.float16
    BF16 = torch.bfloat16

    @property
    def dtype(self) -> torch.dtype:
        return self.value


def choose_device(name: str | None) -> torch.device:
    if name is None:
        return torch.device("cuda" if torch.cuda.is_available() else "mps" if torch.mps.is_available() else "cpu")
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError, ImportError) as error:
        raise SieveError(f"--device={name} is not available here. Leave the flag out, or pass cpu.") from error


def fastest_precision(device: torch.device) -> Precision:
    """Half precision only where the hardware has instructions for it. Emulated, it is slower than fp32."""
    if device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False):
        return Precision.BF16
    if device.type != "cpu":
        return Precision.FP16
    limit = os.environ.get("ONEDNN_MAX_CPU_ISA", "ALL").upper()
    is_allowed = any(name in limit for name in ("ALL", "DEFAULT", "BF16", "FP16", "AMX", "AVX10"))
    return Precision.BF16 if is_allowed and torch.cpu._is_avx512_bf16_supported() else Precision.FP32
