"""Whether a pick shows the phase of the task that its query does."""

from dataclasses import dataclass

import numpy as np

from lerobot_sieve import Mined
from lerobot_sieve.mining.pool.pool import Pool
from lerobot_sieve.mining.queries import Queries
from lerobot_sieve.mining.windows import STEPS

MIDDLE = STEPS // 2
LEEWAY = STEPS // 4  # A query near the end of a phase is of both. Both sides run at 30 frames a second.


@dataclass(frozen=True)
class Picks:
    queries: np.ndarray  # Positions among all queries.
    starts: np.ndarray  # In the pool's frames.


@dataclass(frozen=True)
class Score:
    precision: float
    strict_precision: float  # With no leeway.
    matched: float  # The share of the queries that have a pick.


@dataclass(frozen=True)
class Truth:
    robot: list[np.ndarray]  # The phase of each frame of each robot episode.
    humans: dict[str, np.ndarray]  # The same by name, for those that show the task.

    def score(self, picks: Picks, queries: Queries, pool: Pool) -> Score:
        is_right = np.zeros((len(picks.queries), 2), bool)
        for at, (query, start) in enumerate(zip(picks.queries, picks.starts, strict=True)):
            phases = self.humans.get(pool.names[pool.episode_of(start)])
            if phases is not None:
                shown = phases[pool.step_in_episode(start) + MIDDLE]
                asked = self.robot[queries.episodes[query]][queries.steps[query] :]
                is_right[at] = shown in asked[MIDDLE - LEEWAY : MIDDLE + LEEWAY + 1], shown == asked[MIDDLE]
        precision, strict_precision = is_right.sum(0) / max(len(is_right), 1)
        return Score(precision, strict_precision, matched=len(np.unique(picks.queries)) / len(queries))


def picks_of(mined: Mined) -> Picks:
    matches = mined._findings.matches
    return Picks(matches.queries, matches.starts)
