"""Rankings that need no model."""

import numpy as np

from lerobot_sieve.selection.ranking.ranking import Ranking
from lerobot_sieve.support.arrays import place_in_group


def rank_at_random(count: int, seed: int) -> Ranking:
    return Ranking(np.random.default_rng(seed).permutation(count))


def rank_shortest(lengths: np.ndarray, tasks: np.ndarray) -> Ranking:
    """Any budget takes the same share of each task, shortest first."""
    share_before = (place_in_group(tasks, np.argsort(lengths, kind="stable")) + 0.5) / np.bincount(tasks)[tasks]
    return Ranking(np.lexsort((lengths, share_before)))
