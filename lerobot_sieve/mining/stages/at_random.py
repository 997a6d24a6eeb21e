"""The paper's baseline: as many human windows as were mined, drawn at random."""

from dataclasses import replace

import numpy as np

from lerobot_sieve.mining.matches import Matches
from lerobot_sieve.mining.pool.pool import Pool
from lerobot_sieve.mining.queries import Queries
from lerobot_sieve.mining.stages.distances import qualities_of_pairs
from lerobot_sieve.mining.windows import KEY_STRIDE, sides_of


def with_random_windows(finalists: Matches, queries: Queries, pool: Pool, seed: int) -> Matches:
    """Each distinct window that was kept gives way to one in which the robot's working hands are seen.

    Its quality is measured anew, and the search's own scores become NaN.
    """
    mined = finalists.kept()
    distinct, positions = np.unique(mined.starts, return_inverse=True)
    is_current = np.repeat(pool.is_current[pool.episode_of_key], KEY_STRIDE)
    is_seen = pool.is_seen[:, sides_of(queries.fingers.any(0))].all(1)
    drawable = np.union1d(np.flatnonzero(is_seen & is_current), distinct)
    starts = np.random.default_rng(seed).choice(drawable, len(distinct), replace=False)[positions]

    asked = queries[mined.queries]
    quality = qualities_of_pairs(asked.frames, asked.starts, pool.frames, starts, asked.fingers)
    searched = ("pose_distance", "language_similarity", "recall_score", "distances", "rank_score", "flow_similarity")
    unknown = {name: np.full(getattr(mined, name).shape, np.nan) for name in searched}
    drawn = replace(mined, starts=starts, quality=quality, motion_quality=quality, **unknown)
    return Matches.joined([drawn, finalists[~finalists.is_kept]])
