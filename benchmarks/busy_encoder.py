"""How near a cold `select` comes to the slower of its two halves: preparing clips, and encoding them.

With `--stand_in_ms`, an encoder that only waits takes the model's place, as a GPU would while the cores are free.
"""

import argparse
import os
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

import lerobot_sieve
from benchmarks.encoder import with_random_weights
from benchmarks.speed.inputs import CAMERA, robot_dataset
from benchmarks.speed.selecting import FRAMES, VGA
from benchmarks.speed.timing import fresh, in_python
from lerobot_sieve.encoders.job import FRAMES_PER_SEGMENT, SEGMENTS_PER_GPU_CALL, EncodingJob
from lerobot_sieve.encoders.models import find_model
from lerobot_sieve.encoders.pieces import Piece, Request
from lerobot_sieve.encoders.segments import segment_frames
from lerobot_sieve.encoders.settings import VJEPA_IMAGE_SIZE
from lerobot_sieve.encoders.vjepa import VJepa
from lerobot_sieve.selection.describing import Description
from lerobot_sieve.support.progress import quietly
from lerobot_sieve.support.threads import thread_map

TIMED_CALLS = 3


@dataclass
class StandIn:
    seconds_a_clip: float
    cache_key = "stand-in"

    def encode(self, clips: np.ndarray) -> np.ndarray:
        time.sleep(self.seconds_a_clip * len(clips))
        return clips[:, :, ::64, ::64].reshape(len(clips), -1)


def parse_flags() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, default=Path("outputs/speed"))
    parser.add_argument("--episodes", type=int, default=200, help="Each takes 3 MB. A large GPU needs thousands.")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--stand_in_ms", type=float, help="For one clip. Unset, V-JEPA 2 with random weights.")
    return parser.parse_args()


def distinct_episodes(description: Description) -> list[int]:
    """The generated films repeat, and the same frames are encoded only once."""
    return list({key: at for at, key in enumerate(description.features.keys)}.values())


def seconds_to_prepare(description: Description, job: EncodingJob) -> float:
    dataset = description.dataset
    rows_of = {}
    for at in sorted(distinct_episodes(description)):
        episode = dataset.episodes[at]
        rows_of[episode.index] = segment_frames(description.movement.cuts[at], episode.length).ravel()
    items = []
    for (index, rows), footage in zip(rows_of.items(), dataset.footage(CAMERA, rows_of), strict=True):
        items.append([Request(Piece(index, 0, len(rows) // FRAMES_PER_SEGMENT), footage)])
    return in_python(lambda: sum(batch.segments for batch in thread_map(job.load, items))).seconds


def seconds_a_clip(folder: Path, device: str) -> float:
    model = VJepa(folder, device)
    count = 1 if device == "cpu" else SEGMENTS_PER_GPU_CALL
    shape = (count, FRAMES_PER_SEGMENT, VJEPA_IMAGE_SIZE, VJEPA_IMAGE_SIZE, 3)
    clips = torch.randint(256, shape, dtype=torch.uint8, device=device)
    return min(in_python(lambda: model.encode(clips)).seconds for _ in range(TIMED_CALLS)) / count


def main() -> None:
    flags = parse_flags()
    os.environ["SVT_LOG"] = "1"
    root = robot_dataset(flags.folder, flags.episodes, FRAMES, VGA)
    if flags.stand_in_ms is None:
        weights = with_random_weights(flags.folder / "random-model")
        encoder = lerobot_sieve.EncoderSettings(model=str(weights))
        job = EncodingJob(find_model(str(weights)), VJEPA_IMAGE_SIZE, flags.device)
        clip_seconds = seconds_a_clip(weights, flags.device)
    else:
        clip_seconds = flags.stand_in_ms / 1000
        encoder = StandIn(clip_seconds)
        job = EncodingJob(encoder, VJEPA_IMAGE_SIZE, flags.device)

    print("| method | segments | preparing, s | encoding, s | whole `select`, s | share |\n|---|--:|--:|--:|--:|--:|")
    for method in ("paper", "sieve"):
        cache = fresh(flags.folder / "cache")
        start = time.perf_counter()
        with quietly():
            selection = lerobot_sieve.select(root, method=method, encoder=encoder, device=flags.device, cache_dir=cache)
        whole = time.perf_counter() - start
        description = selection.description
        segments = description.movement.segment_counts[distinct_episodes(description)].sum()
        preparing = seconds_to_prepare(description, job)
        encoding = segments * clip_seconds
        share = max(preparing, encoding) / whole
        print(f"| {method} | {segments:,} | {preparing:.1f} | {encoding:.1f} | {whole:.1f} | {share:.0%} |", flush=True)


if __name__ == "__main__":
    main()
