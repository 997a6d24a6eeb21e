"""Find the keys whose first-frame pose is nearest. An index is for one (2, 5) set of fingers."""

from typing import Protocol

import numpy as np

from lerobot_sieve.mining.pool.faiss_index import FaissIndex
from lerobot_sieve.mining.pool.pool import Pool
from lerobot_sieve.mining.windows import KEY_STRIDE

NO_KEY = -1  # As faiss gives it.

MAX_EXACT_KEYS = 100_000  # A round number, up to which a pool needs no index on disk and no second process.
QUERIES_PER_BLOCK = 16  # With MAX_EXACT_KEYS, a block's distances and their order take about 20 MB.

# With these two, benchmarks/speed/large_pool.py finds 96% of the exact matches among 32M generated windows.
KEYS_PER_LIST = 2000
PROBES_PER_VALUE = 1.4  # The neighbours of a two-handed pose spread over more lists.
FEWEST_LISTS = 256  # For pools too small to have as many by KEYS_PER_LIST. It was not tuned.
TRAINING_KEYS_PER_LIST = 40  # faiss warns below 39.
KEYS_PER_BATCH = 2**20  # The poses of two hands then take 126 MB.


class PoseIndex(Protocol):
    def __len__(self) -> int: ...

    def search(self, poses: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Squared distances and keys, (poses, at most `count`) each, in any order. Some keys may be NO_KEY."""


class ExactIndex:
    """Compares a query with every pose."""

    def __init__(self, poses: np.ndarray, keys: np.ndarray) -> None:
        self._poses = poses
        self._keys = keys
        self._squared_lengths = np.square(poses).sum(1)

    def __len__(self) -> int:
        return len(self._keys)

    def search(self, poses: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        count = min(count, len(self))
        squared = np.empty((len(poses), count), np.float32)
        keys = np.empty((len(poses), count), np.int64)
        if not count:
            return squared, keys
        for first in range(0, len(poses), QUERIES_PER_BLOCK):
            block = slice(first, first + QUERIES_PER_BLOCK)
            # |a - b|^2 = |a|^2 - 2 a.b + |b|^2. The first term does not change the order, so it is added last.
            last_terms = (-2 * poses[block]) @ self._poses.T
            last_terms += self._squared_lengths
            nearest = np.argpartition(last_terms, count - 1, axis=1)[:, :count]
            nearest = np.sort(nearest, axis=1)  # So that ties come in the same order on every machine.
            squared[block] = np.take_along_axis(last_terms, nearest, axis=1)
            keys[block] = self._keys[nearest]
        squared += np.square(poses).sum(1, keepdims=True)
        return squared.clip(0), keys


def searchable_keys(pool: Pool, fingers: np.ndarray) -> np.ndarray:
    return np.flatnonzero(pool.searchable(fingers))


def is_searched_exactly(keys: np.ndarray) -> bool:
    return len(keys) <= MAX_EXACT_KEYS


def exact_index(pool: Pool, fingers: np.ndarray) -> ExactIndex:
    keys = searchable_keys(pool, fingers)
    return ExactIndex(pool.frames.poses(keys * KEY_STRIDE, fingers), keys)


def approximate_index(pool: Pool, fingers: np.ndarray) -> FaissIndex:
    """The poses are clustered into lists, in half precision, and a search looks only into the nearest few lists."""
    keys = searchable_keys(pool, fingers)
    width = 3 * int(fingers.sum())
    list_count = max(len(keys) // KEYS_PER_LIST, FEWEST_LISTS)
    sample_size = min(len(keys), TRAINING_KEYS_PER_LIST * list_count)
    sample = np.random.default_rng(0).choice(keys, sample_size, replace=False)
    sample_poses = pool.frames.poses(np.sort(sample) * KEY_STRIDE, fingers)

    index = FaissIndex()
    index.create(width, f"IVF{list_count},SQfp16")
    index.train(sample_poses, probes=round(PROBES_PER_VALUE * width))
    add_keys(index, pool, fingers, keys)
    return index


def add_keys(index: FaissIndex, pool: Pool, fingers: np.ndarray, keys: np.ndarray) -> None:
    for first in range(0, len(keys), KEYS_PER_BATCH):
        batch = keys[first : first + KEYS_PER_BATCH]
        index.add(pool.frames.poses(batch * KEY_STRIDE, fingers), batch)
