"""What is added to a target's five episodes. The rivals add as many episodes as `--like` chooses to."""

from functools import cache

import numpy as np
import pyarrow.parquet as pq

import lerobot_sieve

from .pool import SharedLabelPool

WHOLE_POOL = "the whole pool"


def additions(pool: SharedLabelPool, task: str, seed: int) -> dict[str, list[int]]:
    found = retrieved(pool, task)
    drawn = pool.rng("random", task, seed).permutation(pool.size)
    return {
        "nothing": [],
        "what `--like` keeps": found,
        "as many at random": drawn[: len(found)].tolist(),
        "as many by mean state and action": nearest_by_means(pool, task)[: len(found)].tolist(),
        WHOLE_POOL: list(range(pool.size)),
    }


@cache
def retrieved(pool: SharedLabelPool, task: str, **settings: object) -> list[int]:
    target = pool.target_root(task)
    if not target.exists():
        lerobot_sieve.select(pool.root, 1, method="random", episodes=pool.target_episodes(task)).write(target)
    # Nobody waits in this pool.
    return lerobot_sieve.select(pool.root, like=target, episodes=range(pool.size), trim=False, **settings).episodes


@cache
def nearest_by_means(pool: SharedLabelPool, task: str) -> np.ndarray:
    """The pool's episodes, by the simplest measure of likeness. It cannot say how many are relevant."""
    rows = pq.read_table(pool.root / "data")
    values = np.hstack([np.stack(rows[column].to_numpy()) for column in ("observation.state", "action")])
    standardised = (values - values.mean(axis=0)) / values.std(axis=0)
    episode_of_row = rows["episode_index"].to_numpy()
    means = np.array([standardised[episode_of_row == episode].mean(axis=0) for episode in np.unique(episode_of_row)])
    distances = np.linalg.norm(means[: pool.size, None] - means[pool.target_episodes(task)], axis=2)
    return np.argsort(distances.min(axis=1))
