"""The training sets that are compared. All but the first are trimmed."""

from dataclasses import dataclass

import numpy as np

import lerobot_sieve
from benchmarks.waiting.arenas import Arena, MetaWorld
from benchmarks.waiting.training_sets import Rows, rows_of, selected

TRUE_LABELS = "true labels"


@dataclass(frozen=True, kw_only=True)
class Contest:
    name: str
    arena: Arena
    policy: str
    episodes: list[int] | None = None  # The pool, if it is only a part of the arena's dataset.


def training_sets(contest: Contest, seed: int) -> dict[str, Rows]:
    def chosen(**settings: object) -> Rows:
        return selected(contest.arena, episodes=contest.episodes, **settings)

    auto = lerobot_sieve.select(contest.arena.root, episodes=contest.episodes)
    everything = chosen(method="random", keep=1, trim=True)
    sets = {
        "all, untrimmed": chosen(method="random", keep=1),
        "all": everything,
        "auto": rows_of(auto),
        "half": rows_of(auto.with_budget(0.5)),
        "half, faults only": _half_without_faults(auto, everything, seed),
        "half, shortest": chosen(method="shortest", trim=True),
        "half, random": chosen(method="random", trim=True, seed=seed),
    }
    if isinstance(contest.arena, MetaWorld):
        truths = contest.arena.pool.truths()
        sets[TRUE_LABELS] = {index: rows for index, rows in everything.items() if truths[index].style == "good"}
    return sets


def _half_without_faults(auto: lerobot_sieve.Selection, everything: Rows, seed: int) -> Rows:
    """A random draw from what `auto` keeps, which shows what the ranking adds to the verdicts."""
    count = len(auto.with_budget(0.5).episodes)
    drawn = np.random.default_rng(seed).permutation(auto.episodes)[:count]
    return {index: everything[index] for index in sorted(drawn.tolist())}
