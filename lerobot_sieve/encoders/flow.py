"""Measure the optical flow between pairs of a corpus's frames, and cache a histogram of each pair's motion."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import cv2
import numpy as np

from lerobot_sieve.encoders.motion_histograms import DIRECTIONS, motion_histogram
from lerobot_sieve.hands.recordings import Corpus, LeftOut
from lerobot_sieve.support import engines
from lerobot_sieve.support.cache import Cache, digest
from lerobot_sieve.support.errors import SieveError
from lerobot_sieve.support.progress import track
from lerobot_sieve.video.footage import Footage, pictures_of

SHORT_SIDE = 96  # Pixels. A round figure, not calibrated on a large real pool.
FLOW_VERSION = 1  # Raise it whenever a histogram would change.
UNKNOWN_HISTOGRAM = np.full(DIRECTIONS, np.nan, np.float32).tobytes()
Pairs = np.ndarray  # (pairs, 2) frame numbers.
CacheEntries = list[tuple[bytes, bytes]]  # Each is a key and a histogram.


@dataclass(frozen=True)
class FlowRequest:
    footage: Footage
    pairs: Pairs  # Positions in the footage.
    keys: list[bytes]  # Where each pair's histogram goes in the cache.


class FlowJob:
    """An engines.Job. All its work is in `load`, since that runs on threads."""

    uses_gpu = False

    def load(self, request: FlowRequest) -> CacheEntries:
        """Footage that does not decode gives no entries."""
        try:
            pictures = pictures_of(request.footage, SHORT_SIDE, "gray")
        except SieveError:
            return []
        estimator = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
        estimator.setFinestScale(1)  # Half size. The preset stops at a quarter.
        entries = []
        for key, (first, second) in zip(request.keys, request.pairs, strict=True):
            flow = estimator.calc(pictures[first], pictures[second], None)  # type: ignore[call-overload]
            entries.append((key, motion_histogram(flow).tobytes()))
        return entries

    def compute(self, loaded: Iterator[CacheEntries]) -> Iterator[CacheEntries]:
        return loaded


def measure_flow(corpus: Corpus, pairs_of: Mapping[str, Pairs], cache: Cache, engine: str) -> dict[str, np.ndarray]:
    """For each episode, (pairs, DIRECTIONS), with NaN where its video cannot be read."""
    histograms = _Histograms(pairs_of, cache)
    measured = engines.run(FlowJob(), histograms.requests(corpus), engine)
    for entries in track(measured, "Measuring optical flow", len(pairs_of)):
        cache.update(entries)
    return {name: histograms.of_episode(name) for name in pairs_of}


class _Histograms:
    """Finds each pair's place in the cache. An episode's keys are known once `requests` has passed it."""

    def __init__(self, pairs_of: Mapping[str, Pairs], cache: Cache) -> None:
        self._pairs_of = pairs_of
        self._cache = cache
        self._keys_of: dict[str, list[bytes]] = {}

    def requests(self, corpus: Corpus) -> Iterator[FlowRequest]:
        """For what the cache lacks. They come lazily, so that measuring starts before all the video is found."""
        rows_of = {name: np.unique(pairs) for name, pairs in self._pairs_of.items()}
        for name, footage in corpus.footage(rows_of):
            if isinstance(footage, LeftOut):
                continue
            pairs = np.searchsorted(rows_of[name], self._pairs_of[name])
            addresses = footage.frame_addresses()
            keys = [digest(FLOW_VERSION, addresses[first], addresses[second]) for first, second in pairs]
            self._keys_of[name] = keys
            missing = [at for at, key in enumerate(keys) if key not in self._cache]
            if missing:
                needed = np.unique(pairs[missing])
                yield FlowRequest(
                    footage=footage.at(needed),
                    pairs=np.searchsorted(needed, pairs[missing]),
                    keys=[keys[at] for at in missing],
                )

    def of_episode(self, name: str) -> np.ndarray:
        if name in self._keys_of:
            stored = [self._cache.get(key) or UNKNOWN_HISTOGRAM for key in self._keys_of[name]]
        else:
            stored = [UNKNOWN_HISTOGRAM] * len(self._pairs_of[name])
        return np.frombuffer(b"".join(stored), np.float32).reshape(-1, DIRECTIONS)
