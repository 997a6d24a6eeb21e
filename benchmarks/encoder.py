"""V-JEPA 2, ours against stock transformers. It needs only torch and transformers, and runs from a checkout.

On a CPU the baseline is fp32, one clip at a time. With --device=cuda it is bf16, in batches.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import torch
from huggingface_hub import snapshot_download
from transformers import VJEPA2Model

from lerobot_sieve.encoders.settings import VJEPA
from lerobot_sieve.encoders.vjepa import PIXEL_MEAN, PIXEL_STD, VJepa


def seconds_a_clip(device: str = "cpu", rounds: int = 3) -> tuple[float, float, float]:
    """Ours, stock's, and the least cosine of ours to stock in fp32. The two take turns, and each one's best counts."""
    folder, count = (
        Path(snapshot_download(VJEPA, allow_patterns=["config.json", "model.safetensors"])),
        1 if device == "cpu" else 32,
    )
    coarse = torch.rand(count, 3, 3, 9, 9, generator=torch.Generator().manual_seed(0))
    clips = (
        (255 * torch.nn.functional.interpolate(coarse, (8, 256, 256), mode="trilinear"))
        .byte()
        .permute(0, 2, 3, 4, 1)
        .contiguous()
    )
    ours, model = VJepa(folder, device), VJEPA2Model.from_pretrained(folder).to(device).eval()

    @torch.inference_mode()
    def stock() -> np.ndarray:
        pixels = (clips.to(device) / 255 - torch.tensor(PIXEL_MEAN, device=device)) / torch.tensor(
            PIXEL_STD, device=device
        )
        tokens = model(pixels.permute(0, 1, 4, 2, 3).to(model.dtype), skip_predictor=True).last_hidden_state
        return tokens.view(count, 4, -1, tokens.shape[-1]).mean(2)[:, [0, 2, 3]].flatten(1).float().cpu().numpy()

    cosine = torch.cosine_similarity(torch.tensor(ours.encode(clips.numpy())), torch.tensor(stock())).min().item()
    model.to(torch.float32 if device == "cpu" else torch.bfloat16)
    seconds = np.zeros((rounds, 2))
    for turn in range(rounds):
        for side, encode in enumerate((lambda: ours.encode(clips.numpy()), stock)):
            start = time.perf_counter()
            encode()
            seconds[turn, side] = (time.perf_counter() - start) / count
    return *seconds.min(0), cosine


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--rounds", type=int, default=3)
    ours, stock, cosine = seconds_a_clip(**vars(parser.parse_args()))
    print(f"ours {ours:.3f} s a clip, stock {stock:.3f} s: {stock / ours:.2f}x, at cosine {cosine:.5f}")
