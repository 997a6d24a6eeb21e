"""The rows of the table. Each turns settings of `select` and a seed into a trial, which gives a success rate."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

import lerobot_sieve
from benchmarks.closed_loop.policy import STEPS
from benchmarks.closed_loop.pools import Pool
from benchmarks.closed_loop.trials import stored_success
from benchmarks.like import trials as like_trials
from benchmarks.like.pool import SharedLabelPool
from benchmarks.like.training_sets import retrieved
from benchmarks.waiting import trials as waiting_trials
from benchmarks.waiting.arenas import Arena
from benchmarks.waiting.training_sets import selected

Trial = Callable[[], float]  # It is sent to a worker.


@dataclass(frozen=True)
class WholeEpisodes:
    """A pool in which nobody waits, and the one-step policy."""

    pool: Pool
    keep: float
    episodes: range | None = None  # The pool, if it is only a part of its dataset.

    @property
    def name(self) -> str:
        return f"{self.pool.kind}, {self.keep:.0%}"

    def trials(self, settings: dict, seeds: range) -> list[list[Trial]]:
        kept = lerobot_sieve.select(self.pool.root, self.keep, episodes=self.episodes, trim=False, **settings).episodes
        return [[partial(_mean_over_tasks, stored_success, self.pool, kept, STEPS, seed)] for seed in seeds]


@dataclass(frozen=True)
class Trimmed:
    """A pool as people record it, and a policy that predicts chunks."""

    name: str
    arena: Arena
    policy: str
    keep: float | str
    folder: Path

    def trials(self, settings: dict, seeds: range) -> list[list[Trial]]:
        rows = selected(self.arena, keep=self.keep, **settings)
        planned = [
            waiting_trials.Trial(arena=self.arena, training_set=self.name, rows=rows, policy=self.policy, seed=seed)
            for seed in seeds
        ]
        return [[partial(_mean_over_tasks, waiting_trials.run_trial, trial, self.folder)] for trial in planned]


@dataclass(frozen=True)
class Like:
    """Each target in turn, with what `--like` adds to it."""

    pool: SharedLabelPool

    @property
    def name(self) -> str:
        return f"`--like`, {self.pool.kind}"

    def trials(self, settings: dict, seeds: range) -> list[list[Trial]]:
        return [[partial(like_trials.run_trial, trial) for trial in self.planned(settings, seed)] for seed in seeds]

    def planned(self, settings: dict, seed: int) -> list[like_trials.Trial]:
        found = {task: retrieved(self.pool, task, **settings) for task in self.pool.target_tasks}
        return [
            like_trials.Trial(pool=self.pool, task=task, training_set=self.name, added=added, seed=seed)
            for task, added in found.items()
        ]


Contest = WholeEpisodes | Trimmed | Like


def _mean_over_tasks(run: Callable[..., dict[str, float]], *arguments: object) -> float:
    return float(np.mean(list(run(*arguments).values())))
