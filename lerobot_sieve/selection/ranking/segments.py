"""Each segment's description after PCA: the z of the paper."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lerobot_sieve.support.arrays import evenly, runs

PCA_WIDTH = 256
MAX_FITTED_SEGMENTS = 10_000
EPISODES_PER_BATCH = 2048


@dataclass(frozen=True)
class Segments:
    vectors: np.ndarray  # (segments, width)
    starts: np.ndarray  # (episodes + 1,): episode i owns vectors[starts[i] : starts[i + 1]]

    @cached_property
    def counts(self) -> np.ndarray:
        return np.diff(self.starts)

    @cached_property
    def owners(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.counts)), self.counts)

    def rows_of(self, episodes: np.ndarray) -> np.ndarray:
        return runs(self.starts[episodes], self.counts[episodes])


def reduce(features: Sequence[np.ndarray], counts: np.ndarray) -> Segments:
    """Project each episode's (segments, width) features. They are read a batch at a time, so they may lie on disk."""
    from sklearn.decomposition import PCA

    starts = np.append(0, np.cumsum(counts))
    fitted = evenly(len(counts), max(1, MAX_FITTED_SEGMENTS * len(counts) // starts[-1]))
    sample = np.concatenate([features[at] for at in fitted], dtype=np.float32)
    if not np.ptp(sample, axis=0).any():
        return Segments(np.zeros((starts[-1], 1), np.float32), starts)
    pca = PCA(min(PCA_WIDTH, len(sample) - 1, sample.shape[1]), random_state=0).fit(sample)
    vectors = np.empty((starts[-1], pca.n_components_), np.float32)
    for first in range(0, len(counts), EPISODES_PER_BATCH):
        last = min(first + EPISODES_PER_BATCH, len(counts))
        batch = np.concatenate([features[at] for at in range(first, last)], dtype=np.float32)
        vectors[starts[first] : starts[last]] = (batch - pca.mean_) @ pca.components_.T
    return Segments(vectors, starts)
