"""A match pairs a query with a human window. Matches are kept as columns."""

from dataclasses import dataclass, fields, replace

import numpy as np

from lerobot_sieve.mining.fates import Fate
from lerobot_sieve.support.arrays import place_in_group


@dataclass(frozen=True, kw_only=True)
class Matches:
    """Each column has a row for each match."""

    queries: np.ndarray  # The query's position among all queries.
    starts: np.ndarray  # The human window's, in the pool's frames.
    # From recall.
    pose_distance: np.ndarray
    language_similarity: np.ndarray
    recall_score: np.ndarray
    # From ranking.
    distances: np.ndarray  # (matches, DISTANCES)
    rank_score: np.ndarray
    largest_errors: np.ndarray  # Which of RESPECTS costs it the most quality.
    motion_quality: np.ndarray  # From the hands alone.
    quality: np.ndarray  # The same, until re-ranking lowers it.
    # From re-ranking.
    flow_similarity: np.ndarray  # NaN where it was not measured, or the robot's camera shows no motion.
    # From the cuts.
    fates: np.ndarray  # A Fate, which is KEPT until a cut removes the match.

    def __len__(self) -> int:
        return len(self.queries)

    def __getitem__(self, chosen: np.ndarray) -> "Matches":
        columns = {spec.name: getattr(self, spec.name)[chosen] for spec in fields(self)}
        return Matches(**columns)

    @staticmethod
    def joined(parts: list["Matches"]) -> "Matches":
        columns = {}
        for spec in fields(Matches):
            columns[spec.name] = np.concatenate([getattr(part, spec.name) for part in parts])
        return Matches(**columns)

    @property
    def is_kept(self) -> np.ndarray:
        return self.fates == Fate.KEPT

    def kept(self) -> "Matches":
        return self[self.is_kept]

    def rejecting(self, is_removed: np.ndarray, fate: Fate) -> "Matches":
        """Give these matches that fate. One that an earlier cut removed keeps the fate that it has."""
        fates = self.fates.copy()
        fates[is_removed & self.is_kept] = fate
        return replace(self, fates=fates)

    def by_merit(self) -> "Matches":
        """By query, then the kept before the rejected, and then from the highest quality down."""
        return self[self._merit_order()]

    def best_of_each_query(self, count: int) -> "Matches":
        """The first `count` of each query, in order of merit."""
        order = self._merit_order()
        places = place_in_group(self.queries, order)
        return self[order[places[order] < count]]

    def best_of_each_window(self) -> "Matches":
        """In the pool's order."""
        order = np.lexsort((-self.quality, self.starts))
        _, firsts = np.unique(self.starts[order], return_index=True)
        return self[order[firsts]]

    def _merit_order(self) -> np.ndarray:
        return np.lexsort((-self.quality, ~self.is_kept, self.queries))


def hundredths(scores: np.ndarray) -> np.ndarray:
    """Scores as they are shown. They are rounded down, so that 0.497 does not seem to meet a cut of 0.5."""
    return np.floor(100 * scores).astype(np.int64)
