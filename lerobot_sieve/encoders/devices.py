"""Choose where a model runs, and in which number format."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from enum import Enum

import torch

from lerobot_sieve.support.errors import SieveError

# A value of ONEDNN_MAX_CPU_ISA that has one of these lets oneDNN use the CPU's bf16 instructions.
ISA_LIMITS_WITH_BF16 = ("ALL", "DEFAULT", "BF16", "FP16", "AMX", "AVX10")


class Precision(Enum):
    FP32 = torch.float32
    FP16 = torch.float16
    BF16 = torch.bfloat16

    @property
    def dtype(self) -> torch.dtype:
        return self.value


def choose_device(name: str | None) -> torch.device:
    """The named device, or else the fastest that is present."""
    if name is None:
        return _fastest_device()
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError, ImportError) as error:
        raise SieveError(f"--device={name} is not available here. Leave the flag out, or pass cpu.") from error


def fastest_precision(device: torch.device) -> Precision:
    """Half precision only where the hardware has instructions for it. Emulated, it is slower than fp32."""
    if device.type == "cpu":
        return Precision.BF16 if _cpu_has_bf16() else Precision.FP32
    if device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False):
        return Precision.BF16
    return Precision.FP16


def cpu_has(instructions: str) -> bool:
    """torch tells this only in private calls. One that it no longer has counts as no, which costs only speed."""
    ask = getattr(torch.cpu, f"_is_{instructions}_supported", None)
    return ask is not None and ask()


@contextmanager
def beside_the_model(device: torch.device) -> Iterator[None]:
    """For a thread that prepares inputs. CUDA then copies them while the model runs, and has finished on leaving."""
    if device.type != "cuda":
        yield
        return
    with torch.cuda.stream(torch.cuda.Stream(device)):
        yield
        torch.cuda.current_stream(device).synchronize()


def _fastest_device() -> torch.device:
    if torch.cuda.is_available():
        return torch.device("cuda")
    if torch.mps.is_available():
        return torch.device("mps")
    return torch.device("cpu")


def _cpu_has_bf16() -> bool:
    limit = os.environ.get("ONEDNN_MAX_CPU_ISA", "ALL").upper()
    is_allowed = any(name in limit for name in ISA_LIMITS_WITH_BF16)
    return is_allowed and cpu_has("avx512_bf16")
