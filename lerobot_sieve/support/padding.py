"""Lay episodes of unequal length side by side, so that one call to NumPy does the work for many."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

FRAMES_PER_BATCH = 2**14  # Few enough to stay in a processor's cache. It changes only the speed.


@dataclass(frozen=True, kw_only=True)
class Padded:
    """Some episodes of similar length."""

    places: np.ndarray  # (episodes,): among those that were asked for.
    lengths: np.ndarray  # (episodes,)
    rows: np.ndarray  # (episodes, frames): a shorter episode repeats its last.

    @property
    def is_real(self) -> np.ndarray:
        """(episodes, frames)"""
        return np.arange(self.rows.shape[1]) < self.lengths[:, None]


def padded(
    firsts: np.ndarray, lengths: np.ndarray, min_length: int = 1, frames_per_batch: int = FRAMES_PER_BATCH
) -> Iterator[Padded]:
    """From each episode's first row and its length. Those under `min_length` are left out."""
    longest_first = np.argsort(-lengths, kind="stable")[: np.count_nonzero(lengths >= min_length)]
    while len(longest_first):
        longest = lengths[longest_first[0]]
        places, longest_first = np.split(longest_first, [max(1, frames_per_batch // longest)])
        frames = np.minimum(np.arange(longest), lengths[places, None] - 1)
        yield Padded(places=places, lengths=lengths[places], rows=firsts[places, None] + frames)
