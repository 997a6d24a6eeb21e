"""All that one run of `mine` found. Its tables, its summary and its page are all made from this."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lerobot_sieve.hands.recordings import Corpus
from lerobot_sieve.mining.fates import NO_FINALIST, Fate
from lerobot_sieve.mining.matches import Matches
from lerobot_sieve.mining.pool.checked import CheckedPool
from lerobot_sieve.mining.pool.pool import Pool
from lerobot_sieve.mining.robot import QueryingRobot
from lerobot_sieve.mining.settings import MineSettings


@dataclass(frozen=True, kw_only=True)
class Findings:
    robot: QueryingRobot
    checked: CheckedPool
    settings: MineSettings
    min_quality: float  # The cut that was made, whether it was given or found.
    recalled_count: int  # Of human episodes, summed over the queries.
    finalists: Matches  # The kept and the rejected, each with its fate.
    was_reranked: bool

    @property
    def human(self) -> Corpus | None:
        """None if it is not at hand, which --rerank=false allows."""
        return self.checked.corpus

    @property
    def pool(self) -> Pool:
        return self.checked.pool

    @cached_property
    def matches(self) -> Matches:
        """The finalists that every cut kept."""
        return self.finalists.kept()

    @cached_property
    def query_fates(self) -> np.ndarray:
        """(queries,): the fate of each one's finalist that got furthest, or NO_FINALIST."""
        furthest = np.full(len(self.robot.queries), NO_FINALIST, np.int8)
        np.maximum.at(furthest, self.finalists.queries, self.finalists.fates)
        return furthest

    @property
    def is_matched(self) -> np.ndarray:
        """(queries,): whether a match was kept for it."""
        return self.query_fates == Fate.KEPT

    @property
    def is_lost_to_keep(self) -> np.ndarray:
        """(queries,): whether the pool has good matches for it, and `keep` had room for none of them."""
        return self.query_fates == Fate.OVER_KEEP
