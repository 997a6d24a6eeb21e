"""All that one run of `mine` found. Its tables and its page are both made from this."""

from dataclasses import dataclass

import numpy as np

from lerobot_sieve.hands.recordings import Corpus
from lerobot_sieve.mining.matches import Matches
from lerobot_sieve.mining.pool.pool import Pool
from lerobot_sieve.mining.robot import QueryingRobot


@dataclass(frozen=True, kw_only=True)
class Findings:
    robot: QueryingRobot
    human: Corpus | None  # None if it is not at hand, which --rerank=false allows.
    pool: Pool
    matches: Matches
    is_matched: np.ndarray  # (queries,): whether the pool has a match, even one that --keep had no room for.
    stage_counts: dict[str, int]  # The queries, and then the matches that are left after each stage.
