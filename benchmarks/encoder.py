"""V-JEPA 2, ours against stock transformers. It needs only torch and transformers, and runs from a checkout.

Stock is timed in fp32, and also in the half precision that ours uses, where the hardware has one. A CPU takes one
clip at a time, and any other device a batch.
"""

import argparse
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from huggingface_hub import snapshot_download
from transformers import VJEPA2Config, VJEPA2Model

from lerobot_sieve.encoders.devices import Precision
from lerobot_sieve.encoders.settings import VJEPA
from lerobot_sieve.encoders.vjepa import PIXEL_MEAN, PIXEL_STD, VJepa

GPU_BATCH_SIZE = 32
TIME_STEPS = 4  # The model pairs a clip's 8 frames.


@dataclass(frozen=True)
class Measurement:
    precision: str
    seconds: float  # For one clip, in the best round.
    cosine: float  # To stock in fp32, for the clip that agrees least.


@dataclass(frozen=True)
class Comparison:
    ours: Measurement
    stock: list[Measurement]  # One for each precision, starting with fp32.


class Stock:
    """transformers' model, giving the same features as ours."""

    def __init__(self, folder: Path, device: str, precision: Precision) -> None:
        self.precision = precision
        self.model = VJEPA2Model.from_pretrained(folder, dtype=precision.dtype).to(device).eval()
        self.mean = torch.tensor(PIXEL_MEAN, device=device)
        self.std = torch.tensor(PIXEL_STD, device=device)

    @torch.inference_mode()
    def encode(self, clips: np.ndarray) -> np.ndarray:
        pixels = (torch.from_numpy(clips).to(self.model.device) / 255 - self.mean) / self.std
        channels_first = pixels.permute(0, 1, 4, 2, 3).to(self.precision.dtype)
        tokens = self.model(channels_first, skip_predictor=True).last_hidden_state
        steps = tokens.view(len(clips), TIME_STEPS, -1, tokens.shape[-1]).mean(2)
        return steps[:, [0, 2, 3]].flatten(1).float().cpu().numpy()


def compare_encoders(device: str = "cpu", rounds: int = 3, random_weights_in: Path | None = None) -> Comparison:
    if random_weights_in:
        folder = with_random_weights(random_weights_in)
    else:
        folder = Path(snapshot_download(VJEPA, allow_patterns=["config.json", "model.safetensors"]))
    clips = smooth_clips(1 if device == "cpu" else GPU_BATCH_SIZE)
    ours = VJepa(folder, device)
    reference = Stock(folder, device, Precision.FP32)
    encoders = [ours, reference]
    if ours.precision is not Precision.FP32:
        encoders.append(Stock(folder, device, ours.precision))

    features = {encoder: torch.from_numpy(encoder.encode(clips)) for encoder in encoders}  # This warms each up too.
    seconds = {encoder: [] for encoder in encoders}
    for _ in range(rounds):
        for encoder in encoders:  # They take turns, so that a slow spell of the machine falls on all.
            start = time.perf_counter()
            encoder.encode(clips)
            seconds[encoder].append(time.perf_counter() - start)

    measurements = [
        Measurement(
            precision=encoder.precision.name.lower(),
            seconds=min(seconds[encoder]) / len(clips),
            cosine=torch.cosine_similarity(features[encoder], features[reference]).min().item(),
        )
        for encoder in encoders
    ]
    return Comparison(ours=measurements[0], stock=measurements[1:])


def with_random_weights(folder: Path) -> Path:
    """A model of the real shape, which takes as long, for a machine that cannot download it."""
    if not (folder / "model.safetensors").exists():
        torch.manual_seed(0)
        VJEPA2Model(VJEPA2Config()).save_pretrained(folder)
    return folder


def smooth_clips(count: int) -> np.ndarray:
    """(count, 8, 256, 256, 3) in uint8: random colours that change slowly, as video does and noise does not."""
    coarse = torch.rand(count, 3, 3, 9, 9, generator=torch.Generator().manual_seed(0))
    smooth = torch.nn.functional.interpolate(coarse, (8, 256, 256), mode="trilinear")
    return (255 * smooth).byte().permute(0, 2, 3, 4, 1).contiguous().numpy()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--random_weights_in", type=Path, help="Save a model with random weights here, and use that.")
    flags = parser.parse_args()
    comparison = compare_encoders(flags.device, flags.rounds, flags.random_weights_in)
    ours = comparison.ours
    print(f"ours, {ours.precision}: {1000 * ours.seconds:.2f} ms a clip, at cosine {ours.cosine:.5f} to stock in fp32")
    for stock in comparison.stock:
        print(
            f"stock, {stock.precision}: {1000 * stock.seconds:.2f} ms a clip, at cosine {stock.cosine:.5f}. "
            f"Ours is {stock.seconds / ours.seconds:.2f}x as fast."
        )


if __name__ == "__main__":
    main()
