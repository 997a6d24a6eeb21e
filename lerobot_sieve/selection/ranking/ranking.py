"""What a ranker decides, for every budget at once."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

NO_EPISODE = -1


def _empty() -> np.ndarray:
    return np.zeros(0, np.int64)


@dataclass(frozen=True, kw_only=True)
class FixedReasons:
    """The reasons of a ranker that says the same of every episode."""

    kept: str
    dropped: str


@dataclass(frozen=True, kw_only=True)
class Ranking:
    """Episodes are known here by their position among those that competed, and not by their index."""

    order: np.ndarray  # (episodes,): best first.

    # From the baselines.
    fixed_reasons: FixedReasons | None = None

    # From sieve and paper.
    primitives: np.ndarray = field(default_factory=_empty)  # (segments,)
    buckets: np.ndarray = field(default_factory=_empty)  # (episodes,): equal for the episodes of one pattern.
    k_curve: np.ndarray = field(default_factory=_empty)  # (tried, 2): each number of primitives, and its score.
    map_points: np.ndarray = field(default_factory=_empty)  # (episodes, 2), for the report.
    nearest_better: np.ndarray = field(default_factory=_empty)  # (episodes, MAX_NEAREST); see nearest.py.

    # From sieve. Each is (episodes,).
    reliability: np.ndarray | None = None
    novelty: np.ndarray | None = None
    faults: np.ndarray | None = None  # In words, or empty. They are bytes, which take a quarter of the room of text.

    # From paper.
    typicality: np.ndarray | None = None  # (episodes,)

    @cached_property
    def ranks(self) -> np.ndarray:
        """(episodes,): each episode's place in the order, from 0."""
        return np.argsort(self.order)

    def fault_texts(self) -> list[str]:
        """Each episode's fault, or ""."""
        if self.faults is None:
            return [""] * len(self.order)
        return [fault.decode() for fault in self.faults.tolist()]


def moved_to_front(order: np.ndarray, episodes: np.ndarray) -> np.ndarray:
    """These episodes and then the others, each in the order that they had."""
    is_moved = np.isin(order, episodes)
    return np.concatenate([order[is_moved], order[~is_moved]])
