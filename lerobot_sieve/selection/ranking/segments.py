"""Each segment's description after PCA: the z of the paper."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from sklearn.decomposition import PCA

from lerobot_sieve.support.arrays import evenly, runs
from lerobot_sieve.support.threads import thread_map

PCA_WIDTH = 256  # The paper's.
FITTED_SEGMENTS = 10_000  # Bounds the time that fitting takes. Not tuned.
EPISODES_PER_BATCH = 512  # Bounds the memory. Not tuned.


@dataclass(frozen=True, kw_only=True)
class Segments:
    vectors: np.ndarray  # (segments, width)
    starts: np.ndarray  # (episodes + 1,): episode i owns vectors[starts[i] : starts[i + 1]]

    @cached_property
    def counts(self) -> np.ndarray:
        """(episodes,)"""
        return np.diff(self.starts)

    @cached_property
    def owners(self) -> np.ndarray:
        """(segments,): each one's episode."""
        return np.repeat(np.arange(len(self.counts)), self.counts)

    @property
    def firsts(self) -> np.ndarray:
        """(episodes,): the row of each one's first segment."""
        return self.starts[:-1]

    @cached_property
    def lasts(self) -> np.ndarray:
        """(episodes,): the row of each one's last segment."""
        return self.starts[1:] - 1

    def rows_of(self, episodes: np.ndarray) -> np.ndarray:
        return runs(self.starts[episodes], self.counts[episodes])


def reduced_segments(features: Sequence[np.ndarray], starts: np.ndarray, models: np.ndarray, width: int) -> Segments:
    """Project each episode's (segments, width) features. They are read a batch at a time, so they may lie on disk.

    The projection is fitted on the episodes of `models`.
    """
    episode_count = len(starts) - 1
    segment_count = starts[-1]
    fitted = episodes_holding(FITTED_SEGMENTS, starts, models)
    sample = np.concatenate([features[at] for at in fitted], dtype=np.float32)
    if not np.ptp(sample, axis=0).any():  # All are alike, so PCA has no direction to find.
        return Segments(vectors=np.zeros((segment_count, 1), np.float32), starts=starts)

    width = min(width, len(sample) - 1, sample.shape[1])
    pca = PCA(width, random_state=0).fit(sample)
    vectors = np.empty((segment_count, width), np.float32)

    def projected(first: int) -> np.ndarray:
        end = min(first + EPISODES_PER_BATCH, episode_count)
        batch = np.concatenate([features[at] for at in range(first, end)], dtype=np.float32)
        batch -= pca.mean_
        return batch @ pca.components_.T

    firsts = range(0, episode_count, EPISODES_PER_BATCH)
    for first, batch in zip(firsts, thread_map(projected, firsts), strict=True):
        vectors[starts[first] : starts[first] + len(batch)] = batch
    return Segments(vectors=vectors, starts=starts)


def episodes_holding(segment_count: int, starts: np.ndarray, among: np.ndarray) -> np.ndarray:
    """Evenly spaced episodes of these that hold about this many segments, or all of them if they hold fewer."""
    wanted = segment_count * len(among) // np.diff(starts)[among].sum()
    return among[evenly(len(among), max(1, wanted))]
