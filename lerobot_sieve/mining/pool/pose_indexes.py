"""A large pool's pose indexes on disk: one for each set of fingers, extended as the pool grows."""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from lerobot_sieve.mining.pool.faiss_index import FaissIndex
from lerobot_sieve.mining.pool.pool import Pool
from lerobot_sieve.mining.pool.pose_index import (
    PoseIndex,
    add_keys,
    approximate_index,
    exact_index,
    is_searched_exactly,
    searchable_keys,
)
from lerobot_sieve.support.errors import SieveError
from lerobot_sieve.support.progress import say

RETRAIN_AFTER_GROWTH = 2
# Keys of removed episodes stay in an index and crowd out real neighbours. Recall first asks for six keys a
# candidate, so a fifth can be spared.
LEAST_LIVE_SHARE = 0.8


@dataclass(frozen=True)
class IndexFile:
    """Both numbers count all the pool's keys, searchable or not."""

    path: Path
    trained_on: int
    covered: int


def stored_pose_index(folder: Path, pool: Pool, fingers: np.ndarray) -> PoseIndex:
    """`pool` is the whole pool in `folder`. A small one needs no index on disk."""
    keys = searchable_keys(pool, fingers)
    if is_searched_exactly(keys):
        return exact_index(pool, fingers)
    key_count = len(pool.activity)
    files = _index_files(folder, fingers)
    if files and files[-1].covered <= key_count < RETRAIN_AFTER_GROWTH * files[-1].trained_on:
        latest = files[-1]
        index = _loaded(latest.path)
        new_keys = keys[keys >= latest.covered]
        if len(keys) >= LEAST_LIVE_SHARE * (len(index) + len(new_keys)):
            if latest.covered < key_count:
                add_keys(index, pool, fingers, new_keys)
                _save(index, folder, fingers, latest.trained_on, key_count)
            return index
        del index  # Its memory is needed for the next one.
    left, right = fingers.sum(1)
    say(f"Building the pose index for {left} left and {right} right fingers.")
    index = approximate_index(pool, fingers)
    _save(index, folder, fingers, key_count, key_count)
    return index


def _label(fingers: np.ndarray) -> str:
    return "".join(map(str, fingers.astype(int).ravel()))


def _index_files(folder: Path, fingers: np.ndarray) -> list[IndexFile]:
    """Oldest first."""
    files = []
    for path in sorted(folder.glob(f"poses/{_label(fingers)}-*.faiss")):
        _, trained_on, covered = path.stem.split("-")
        files.append(IndexFile(path, int(trained_on), int(covered)))
    return files


def _loaded(path: Path) -> FaissIndex:
    index = FaissIndex()
    try:
        index.load(path)
    except RuntimeError as error:
        raise SieveError(f"{path} is damaged. Delete it, and it will be built again.") from error
    return index


def _save(index: FaissIndex, folder: Path, fingers: np.ndarray, trained_on: int, covered: int) -> None:
    if not os.access(folder, os.W_OK):
        return
    label = _label(fingers)
    path = folder / f"poses/{label}-{trained_on:012d}-{covered:012d}.faiss"
    partial = folder / f"poses/.{label}-{os.getpid()}.partial"
    path.parent.mkdir(exist_ok=True)
    index.save(partial)
    partial.replace(path)
    for file in _index_files(folder, fingers):
        if file.path != path and file.covered <= covered:
            file.path.unlink(missing_ok=True)
