"""A match pairs a query with a human window. Matches are kept as columns."""

from dataclasses import dataclass, fields

import numpy as np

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
    quality: np.ndarray  # Re-ranking may lower it.
    # From re-ranking.
    flow_similarity: np.ndarray  # NaN where it was not measured, or the robot's camera shows no motion.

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

    def at_least(self, quality: float) -> "Matches":
        return self[self.quality >= quality]

    def best_of_each_query(self, count: int) -> "Matches":
        """By query, and then from the highest quality down."""
        order = np.lexsort((-self.quality, self.queries))
        places = place_in_group(self.queries, order)
        return self[order[places[order] < count]]

    def best_of_each_window(self) -> "Matches":
        """In the pool's order."""
        order = np.lexsort((-self.quality, self.starts))
        _, firsts = np.unique(self.starts[order], return_index=True)
        return self[order[firsts]]

    def within(self, window_count: int) -> "Matches":
        """The matches of at most this many distinct windows: every query's best before any query's second."""
        places = place_in_group(self.queries, np.argsort(-self.quality, kind="stable"))
        by_priority = self.starts[np.lexsort((-self.quality, places))]
        _, firsts = np.unique(by_priority, return_index=True)
        distinct = by_priority[np.sort(firsts)]
        return self[np.isin(self.starts, distinct[:window_count])]
