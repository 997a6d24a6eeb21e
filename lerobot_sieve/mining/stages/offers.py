"""Between recall and ranking: the two windows that each recalled episode offers.

One is its nearest by pose, which recall found. But the pose cannot tell where in a held grasp the motion is the right
one, so the other is its nearest by sketch. Sketches are not in the paper.
"""

import numpy as np

from lerobot_sieve.mining.pool.pool import Pool
from lerobot_sieve.mining.pool.pose_index import NO_KEY
from lerobot_sieve.mining.queries import Queries
from lerobot_sieve.mining.stages.recall import least_in_each_run
from lerobot_sieve.mining.windows import sides_of


def offered_windows(pool: Pool, searchable: np.ndarray, queries: Queries, recalled_keys: np.ndarray) -> np.ndarray:
    """(queries, episodes, 2) keys, from those of `Recalled`. The queries must all move the same fingers."""
    sides = sides_of(queries.fingers[0])
    counts = (recalled_keys != NO_KEY).sum(1)
    by_pose = recalled_keys[:, : max(1, counts.max())]  # No query has a candidate in the other columns.
    by_sketch = by_pose.copy()
    for query in np.flatnonzero(counts):
        filled = slice(counts[query])
        episodes = pool.episode_of_key[by_pose[query, filled]]
        by_sketch[query, filled] = nearest_by_sketch(pool, searchable, episodes, queries.sketches[:, query], sides)
    return np.stack([by_pose, by_sketch], axis=2)


def nearest_by_sketch(
    pool: Pool, searchable: np.ndarray, episodes: np.ndarray, sketch: np.ndarray, sides: list[int]
) -> np.ndarray:
    """The key in each of these episodes whose sketch is nearest to one query's, which is (2, SKETCH_WIDTH)."""
    keys = pool.keys_of(episodes)
    squared = np.where(searchable[keys], np.float32(0), np.float32(np.inf))
    for side in sides:
        gaps = np.take(pool.sketches[side], keys, axis=0).astype(np.float32)
        gaps -= sketch[side]
        squared += np.einsum("ij,ij->i", gaps, gaps)
    counts = pool.key_counts[episodes]
    run_starts = np.cumsum(counts) - counts
    return keys[least_in_each_run(squared, run_starts)]
