"""Matches of robot queries with human windows, as columns."""

from dataclasses import dataclass, fields

import numpy as np

from lerobot_sieve.support.arrays import place_in_group


@dataclass(frozen=True)
class Matches:
    queries: np.ndarray
    starts: np.ndarray  # In the pool's frames.
    pose_distance: np.ndarray
    language_similarity: np.ndarray
    recall_score: np.ndarray
    distances: np.ndarray  # (matches, DISTANCES)
    rank_score: np.ndarray
    flow_similarity: np.ndarray  # NaN where it was not measured, or the robot's camera shows no motion.
    quality: np.ndarray

    def __len__(self) -> int:
        return len(self.queries)

    def __getitem__(self, chosen: np.ndarray) -> "Matches":
        return Matches(*(getattr(self, spec.name)[chosen] for spec in fields(self)))

    def best_of_each_query(self, badness: np.ndarray, count: int) -> "Matches":
        order = np.lexsort((badness, self.queries))
        return self[order[place_in_group(self.queries, order)[order] < count]]

    def within(self, window_count: int) -> "Matches":
        """The matches of at most this many distinct windows: every query's best before any query's second."""
        places = place_in_group(self.queries, np.argsort(-self.quality, kind="stable"))
        by_quality = self.starts[np.lexsort((-self.quality, places))]
        firsts = np.sort(np.unique(by_quality, return_index=True)[1])
        return self[np.isin(self.starts, by_quality[firsts[:window_count]])]

    def windows(self) -> tuple[np.ndarray, np.ndarray]:
        """For each distinct window, its best match, and its weight: that match's quality."""
        order = np.lexsort((-self.quality, self.starts))
        best = order[np.unique(self.starts[order], return_index=True)[1]]
        return best, self.quality[best]

    @staticmethod
    def joined(parts: list["Matches"]) -> "Matches":
        return Matches(*(np.concatenate([getattr(part, spec.name) for part in parts]) for spec in fields(Matches)))
