"""Rankers that go by the list of episodes alone, and so load no model."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from lerobot_sieve.selection.ranking.ranker import Candidates
from lerobot_sieve.selection.ranking.ranking import FixedReasons, Ranking
from lerobot_sieve.support.arrays import place_in_group


@dataclass(frozen=True)
class RandomRanker:
    seed: int
    needs_description: ClassVar[bool] = False

    def rank(self, candidates: Candidates) -> Ranking:
        order = np.random.default_rng(self.seed).permutation(len(candidates.dataset.episodes))
        reasons = FixedReasons(kept="drawn at random", dropped="not drawn")
        return Ranking(order=order, fixed_reasons=reasons)


@dataclass(frozen=True)
class ShortestRanker:
    needs_description: ClassVar[bool] = False

    def rank(self, candidates: Candidates) -> Ranking:
        order = shortest_first(candidates.dataset.lengths, candidates.tasks)
        reasons = FixedReasons(kept="among the shortest of its task", dropped="not among the shortest of its task")
        return Ranking(order=order, fixed_reasons=reasons)


def shortest_first(lengths: np.ndarray, tasks: np.ndarray) -> np.ndarray:
    """An order in which any budget takes the same share of each task, shortest first."""
    place_in_task = place_in_group(tasks, np.argsort(lengths, kind="stable"))
    task_sizes = np.bincount(tasks)[tasks]
    share_of_task_before = (place_in_task + 0.5) / task_sizes
    return np.lexsort((lengths, share_of_task_before))
