"""What a ranker decides, for every budget at once."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from functools import cached_property

import numpy as np

from lerobot_sieve.selection.faults.verdict import Verdict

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
    nearest_better: np.ndarray = field(default_factory=_empty)  # (episodes, MAX_NEAREST); see nearest_lists.py.

    # From sieve. Each is (episodes,).
    reliability: np.ndarray | None = None
    novelty: np.ndarray | None = None
    originals: np.ndarray = field(default_factory=_empty)  # The episode that each is a copy of, or else itself.
    gaps: np.ndarray = field(default_factory=_empty)  # To the nearest better episode; see likeness.py.
    parting_frames: np.ndarray = field(default_factory=_empty)  # Where its path is furthest from that one's.

    # From sieve too.
    stored_verdicts: np.ndarray = field(default_factory=_empty)  # See `stored`.
    smaller_count: np.ndarray = field(default_factory=_empty)  # One number: a budget that should do, or else 0.

    # From sieve, of several sources: (episodes,). See likeness.py.
    source_gaps: np.ndarray = field(default_factory=_empty)

    # From --like: (episodes,), true for the worthy ones that match the target.
    wanted: np.ndarray | None = None

    # From paper.
    typicality: np.ndarray | None = None  # (episodes,)

    @cached_property
    def ranks(self) -> np.ndarray:
        """(episodes,): each episode's place in the order, from 0."""
        return np.argsort(self.order)

    @property
    def is_judged(self) -> bool:
        return self.reliability is not None

    def verdicts(self) -> list[Verdict | None]:
        """For each episode."""
        by_position = json.loads(self.stored_verdicts.tobytes() or b"{}")
        found: list[Verdict | None] = [None] * len(self.order)
        for at, fields in by_position.items():
            found[int(at)] = Verdict(**fields)
        return found

    @cached_property
    def is_worthy(self) -> np.ndarray:
        """(episodes,): whether it has no fault and is no copy. Such episodes rank before all others."""
        has_fault = np.array([verdict is not None and verdict.is_sure for verdict in self.verdicts()])
        return ~has_fault & (self.originals == np.arange(len(self.order)))

    @property
    def is_wanted(self) -> np.ndarray:
        """(episodes,): whether --keep=auto keeps it. These rank first of all."""
        return self.is_worthy if self.wanted is None else self.wanted


def stored(verdicts: Mapping[int, Verdict]) -> np.ndarray:
    """A ranking holds only arrays, so verdicts are kept as the bytes of their JSON, by position."""
    return np.frombuffer(json.dumps(verdicts, default=asdict, sort_keys=True).encode(), np.uint8)


def moved_to_front(order: np.ndarray, episodes: np.ndarray) -> np.ndarray:
    """These episodes and then the others, each in the order that they had."""
    is_moved = np.isin(order, episodes)
    return np.concatenate([order[is_moved], order[~is_moved]])
