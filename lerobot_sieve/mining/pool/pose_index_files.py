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

# An index's lists were placed for the pool as it was. Doubling bounds the total cost of rebuilding; it was not tuned.
RETRAIN_AFTER_GROWTH = 2
# Keys of removed episodes stay in an index and crowd out real neighbours. Recall first asks for six keys a
# candidate, so a fifth can be spared.
LEAST_LIVE_SHARE = 0.8
USUAL_SIDES = ([0], [1], [0, 1])  # The left hand, the right, and both.


@dataclass(frozen=True, kw_only=True)
class IndexFile:
    """Both numbers count all the pool's keys, searchable or not."""

    path: Path
    trained_on: int  # When its lists were placed.
    covered: int  # When keys were last added.


def store_usual_pose_indexes(folder: Path, pool: Pool) -> None:
    """Bring up to date those that a robot with five fingers a hand will ask for."""
    for sides in USUAL_SIDES:
        fingers = np.zeros((2, 5), bool)
        fingers[sides] = True
        stored_pose_index(folder, pool, fingers)


def stored_pose_index(folder: Path, pool: Pool, fingers: np.ndarray) -> PoseIndex:
    """`pool` is the whole pool in `folder`. A small one needs no index on disk."""
    keys = searchable_keys(pool, fingers)
    if is_searched_exactly(keys):
        return exact_index(pool, fingers)
    index = _extended(folder, pool, fingers, keys)
    if index is not None:
        return index

    left, right = fingers.sum(1)
    say(f"Building the pose index for {left} left and {right} right fingers.")
    index = approximate_index(pool, fingers)
    key_count = len(pool.activity)
    _save(index, folder, fingers, trained_on=key_count, covered=key_count)
    return index


def _extended(folder: Path, pool: Pool, fingers: np.ndarray, keys: np.ndarray) -> FaissIndex | None:
    """The stored index, with the searchable keys that it lacked. None if there is none that still suits the pool."""
    files = _index_files(folder, fingers)
    if not files:
        return None
    latest = files[-1]
    key_count = len(pool.activity)
    if not latest.covered <= key_count < RETRAIN_AFTER_GROWTH * latest.trained_on:
        return None
    index = _loaded(latest.path)
    new_keys = keys[keys >= latest.covered]
    if len(keys) < LEAST_LIVE_SHARE * (len(index) + len(new_keys)):
        return None
    if latest.covered < key_count:
        add_keys(index, pool, fingers, new_keys)
        _save(index, folder, fingers, trained_on=latest.trained_on, covered=key_count)
    return index


def _label(fingers: np.ndarray) -> str:
    """A digit for each finger, such as 0000011111 for the whole right hand."""
    return "".join(str(int(is_used)) for is_used in fingers.ravel())


def _index_files(folder: Path, fingers: np.ndarray) -> list[IndexFile]:
    """Oldest first."""
    files = []
    for path in sorted(folder.glob(f"poses/{_label(fingers)}-*.faiss")):
        _, trained_on, covered = path.stem.split("-")
        files.append(IndexFile(path=path, trained_on=int(trained_on), covered=int(covered)))
    return files


def _loaded(path: Path) -> FaissIndex:
    index = FaissIndex()
    try:
        index.load(path)
    except RuntimeError as error:
        raise SieveError(f"{path} is damaged. Delete it, and it will be built again.") from error
    return index


def _save(index: FaissIndex, folder: Path, fingers: np.ndarray, *, trained_on: int, covered: int) -> None:
    """It takes the place of the older files. A pool that is read-only can still be mined, so that is no error."""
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
