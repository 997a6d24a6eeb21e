"""Nearest first-frame poses, for one set of hands and fingers."""

import faiss
import numpy as np

from lerobot_sieve.mining.pool import Pool
from lerobot_sieve.mining.windows import KEY_STRIDE

MAX_EXACT_KEYS = 100_000
KEYS_PER_LIST, TRAINING_KEYS_PER_LIST, FEWEST_LISTS = 2000, 40, 256
PROBES_PER_VALUE = 1.4  # The neighbours of a two-handed pose spread over more lists.
KEYS_PER_BATCH = 2**20


def build_pose_index(pool: Pool, fingers: np.ndarray, exact: bool = False) -> faiss.Index:
    keys, width = np.flatnonzero(pool.searchable(fingers.any(1))), 3 * int(fingers.sum())
    if exact or len(keys) <= MAX_EXACT_KEYS:
        index = faiss.index_factory(width, "IDMap,Flat")
    else:
        lists = max(len(keys) // KEYS_PER_LIST, FEWEST_LISTS)
        index = faiss.index_factory(width, f"IVF{lists},SQfp16")
        assert isinstance(index, faiss.IndexIVF)
        index.cp.niter, index.nprobe = 10, round(PROBES_PER_VALUE * width)
        sample = np.sort(
            np.random.default_rng(0).choice(keys, min(len(keys), TRAINING_KEYS_PER_LIST * lists), replace=False)
        )
        index.train(pool.frames.poses(sample * KEY_STRIDE, fingers))
    extend_pose_index(index, pool, fingers, 0)
    return index


def extend_pose_index(index: faiss.Index, pool: Pool, fingers: np.ndarray, first_key: int) -> None:
    keys = first_key + np.flatnonzero(pool.searchable(fingers.any(1))[first_key:])
    for at in range(0, len(keys), KEYS_PER_BATCH):
        batch = keys[at : at + KEYS_PER_BATCH]
        index.add_with_ids(pool.frames.poses(batch * KEY_STRIDE, fingers), batch)
