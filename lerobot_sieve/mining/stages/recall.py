"""Stage 1 of SiMDex: recall by first-frame pose and by language, joined by reciprocal rank fusion.

    score(episode) = 1 / (60 + its rank by pose) + 1 / (60 + its rank by language)

Episodes are fused, not windows: all windows of an episode tie on language, and a pose's nearest neighbours are
mostly its own adjacent frames. Episodes with one instruction share a rank.
"""

from dataclasses import dataclass

import numpy as np

from lerobot_sieve.mining.pool.pool import Pool
from lerobot_sieve.mining.pool.pose_index import PoseIndex
from lerobot_sieve.mining.windows import KEY_STRIDE
from lerobot_sieve.support.arrays import evenly, runs

FUSION_OFFSET = 60
KEYS_PER_CANDIDATE, MAX_KEYS_PER_CANDIDATE = 6, 96
MAX_TIED_EPISODES = 600


@dataclass(frozen=True)
class Recalled:
    """(queries, candidates) each. A query with fewer has key -1 in the rest."""

    keys: np.ndarray  # Each episode's window that is nearest by pose.
    pose_distances: np.ndarray
    scores: np.ndarray


class Recall:
    """For queries that share an instruction, hands and fingers. `language` is each episode's cosine to it."""

    def __init__(
        self,
        pool: Pool,
        index: PoseIndex,
        fingers: np.ndarray,
        searchable: np.ndarray,
        language: np.ndarray,
        count: int,
    ) -> None:
        self.pool, self.index, self.searchable, self.count = pool, index, searchable, count
        usable = np.flatnonzero(np.logical_or.reduceat(searchable, pool.first_keys[:-1]))
        descending = np.sort(-language[usable])
        self.language_scores = 1 / (FUSION_OFFSET + 1 + np.searchsorted(descending, -language))
        self.wanted = min(count, len(usable))
        spoken = usable[:0]
        if len(usable) and language.any():
            cut = -descending[self.wanted - 1]
            tied = usable[language[usable] == cut]
            spoken = np.union1d(usable[language[usable] > cut], tied[evenly(len(tied), max(count, MAX_TIED_EPISODES))])
        keys = runs(pool.first_keys[spoken], np.diff(pool.first_keys)[spoken])
        self.spoken_keys = keys[searchable[keys]]
        self.spoken_starts = np.flatnonzero(np.diff(pool.episode_of_key[self.spoken_keys], prepend=-1))
        self.spoken_poses = pool.frames.poses(self.spoken_keys * KEY_STRIDE, fingers)

    def __call__(self, poses: np.ndarray) -> Recalled:
        found = Recalled(np.full((len(poses), self.count), -1), *np.full((2, len(poses), self.count), np.nan))
        neighbours = self._neighbours(poses, KEYS_PER_CANDIDATE * self.count)
        for query, (squared, keys) in enumerate(neighbours):
            if len(self.spoken_keys):
                spoken_squared = (2 - 2 * (self.spoken_poses @ poses[query])).clip(0)
                nearest = least_in_each_run(spoken_squared, self.spoken_starts)
                squared, keys = np.append(squared, spoken_squared[nearest]), np.append(keys, self.spoken_keys[nearest])
            squared, keys = self._best_of_each_episode(squared, keys)
            scores = (
                1 / (FUSION_OFFSET + 1 + np.arange(len(keys))) + self.language_scores[self.pool.episode_of_key[keys]]
            )
            best = np.argsort(-scores, kind="stable")[: self.count]
            found.keys[query, : len(best)], found.scores[query, : len(best)] = keys[best], scores[best]
            found.pose_distances[query, : len(best)] = np.sqrt(squared[best].clip(0))
        return found

    def _neighbours(self, poses: np.ndarray, count: int) -> list[tuple[np.ndarray, np.ndarray]]:
        """Each query's nearest key in each of the nearest episodes. Those that found too few episodes look further."""
        found = []
        for squared, keys in zip(*self.index.search(poses, count), strict=True):
            is_usable = (keys >= 0) & self.searchable[keys]
            found.append(self._best_of_each_episode(squared[is_usable], keys[is_usable]))
        short = [query for query, (_, keys) in enumerate(found) if len(keys) < self.wanted]
        if short and count < min(len(self.index), MAX_KEYS_PER_CANDIDATE * self.count):
            for query, more in zip(short, self._neighbours(poses[short], 4 * count), strict=True):
                found[query] = more
        return found

    def _best_of_each_episode(self, squared: np.ndarray, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Nearest first."""
        order = np.argsort(squared, kind="stable")
        kept = order[np.sort(np.unique(self.pool.episode_of_key[keys[order]], return_index=True)[1])]
        return squared[kept], keys[kept]


def least_in_each_run(values: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """The position of each run's first minimum. A float32 that is not negative sorts as its bits do."""
    tagged = values.view(np.int32).astype(np.int64) << 32 | np.arange(len(values))
    return np.minimum.reduceat(tagged, starts) & 0xFFFFFFFF


def best_sketched(
    pool: Pool, searchable: np.ndarray, keys: np.ndarray, sketch: np.ndarray, sides: np.ndarray
) -> np.ndarray:
    """For one query: in the episode of each key, the window whose sketch is nearest.

    The pose alone cannot tell where in a held grasp the motion is the right one.
    """
    episodes = pool.episode_of_key[keys]
    counts = pool.first_keys[episodes + 1] - pool.first_keys[episodes]
    scanned = runs(pool.first_keys[episodes], counts)
    squared = np.where(searchable[scanned], np.float32(0), np.float32(np.inf))
    for side in np.flatnonzero(sides):
        gaps = np.take(pool.sketches[side], scanned, axis=0).astype(np.float32)
        gaps -= sketch[side]
        squared += np.einsum("ij,ij->i", gaps, gaps)
    return scanned[least_in_each_run(squared, np.cumsum(counts) - counts)]
