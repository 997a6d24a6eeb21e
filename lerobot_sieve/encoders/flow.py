"""What visibly moves between two frames, as a histogram of directions, once the head's own motion is taken out."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import cv2
import numpy as np

from lerobot_sieve.hands.recordings import Corpus, LeftOut
from lerobot_sieve.support import engines
from lerobot_sieve.support.cache import Cache, digest
from lerobot_sieve.support.errors import SieveError
from lerobot_sieve.support.progress import track
from lerobot_sieve.video.footage import Footage, pictures_of

SHORT_SIDE, GRID_STEP, DIRECTIONS = 96, 4, 8
NOISE_PIXELS = 0.4
FLOW_VERSION = 1
Pairs = np.ndarray  # (pairs, 2) frame numbers.


def motion_histogram(flow: np.ndarray) -> np.ndarray:
    """A turning head moves the whole picture by a homography. What is left over is the hands and what they hold."""
    height, width, _ = flow.shape
    grid = np.stack(np.meshgrid(np.arange(0, width, GRID_STEP), np.arange(0, height, GRID_STEP)), -1).astype(np.float32)
    points, moved = grid.reshape(-1, 1, 2), (grid + flow[::GRID_STEP, ::GRID_STEP]).reshape(-1, 1, 2)
    head, _ = cv2.findHomography(points, moved, cv2.RANSAC, NOISE_PIXELS, maxIters=60)
    x, y = (moved - (points if head is None else cv2.perspectiveTransform(points, head)))[:, 0].T
    strength = np.maximum(np.hypot(x, y) - NOISE_PIXELS, 0) / len(x)
    direction = np.arctan2(y, x) / (2 * np.pi) * DIRECTIONS % DIRECTIONS
    lower, share = direction.astype(int), direction % 1
    bins, weights = np.append(lower, lower + 1) % DIRECTIONS, np.append(strength * (1 - share), strength * share)
    return np.bincount(bins, weights, DIRECTIONS).astype(np.float32)


@dataclass(frozen=True)
class FlowRequest:
    footage: Footage
    pairs: Pairs  # Positions in the footage.
    keys: list[bytes]


class FlowJob:
    uses_gpu = False

    def load(self, request: FlowRequest) -> list[tuple[bytes, bytes]]:
        try:
            pictures = pictures_of(request.footage, SHORT_SIDE, "gray")
        except SieveError:
            return []
        estimator = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
        estimator.setFinestScale(1)
        flows = (estimator.calc(pictures[first], pictures[second], None) for first, second in request.pairs)  # type: ignore[call-overload]
        return [(key, motion_histogram(flow).tobytes()) for key, flow in zip(request.keys, flows, strict=True)]

    def compute(self, loaded: list[tuple[bytes, bytes]]) -> list[tuple[bytes, bytes]]:
        return loaded


def measure_flow(corpus: Corpus, pairs_of: Mapping[str, Pairs], cache: Cache, engine: str) -> dict[str, np.ndarray]:
    """For each episode, (pairs, DIRECTIONS), with NaN where its video cannot be read."""
    keys: dict[str, list[bytes]] = {}

    def requests() -> Iterator[FlowRequest]:
        for name, footage in corpus.footage({name: np.unique(pairs) for name, pairs in pairs_of.items()}):
            if isinstance(footage, LeftOut):
                continue
            pairs, addresses = np.searchsorted(np.unique(pairs_of[name]), pairs_of[name]), footage.frame_addresses()
            keys[name] = [digest(FLOW_VERSION, addresses[first], addresses[second]) for first, second in pairs]
            if new := [at for at, key in enumerate(keys[name]) if key not in cache]:
                needed = np.unique(pairs[new])
                yield FlowRequest(
                    footage.at(needed), np.searchsorted(needed, pairs[new]), [keys[name][at] for at in new]
                )

    for entries in track(engines.run(FlowJob(), requests(), engine), "Measuring optical flow", len(pairs_of)):
        cache.update(entries)
    unknown = np.full(DIRECTIONS, np.nan, np.float32).tobytes()
    found = {
        name: [cache.get(key) or unknown for key in keys[name]] if name in keys else [unknown] * len(pairs)
        for name, pairs in pairs_of.items()
    }
    return {name: np.frombuffer(b"".join(values), np.float32).reshape(-1, DIRECTIONS) for name, values in found.items()}
