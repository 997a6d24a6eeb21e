"""Stage 1 of SiMDex: recall by first-frame pose and by language, joined by reciprocal rank fusion.

    score(episode) = 1 / (60 + its rank by pose) + 1 / (60 + its rank by language)

Episodes are fused, not windows: all windows of an episode tie on language, and a pose's nearest neighbours are
mostly its own adjacent frames. Episodes with one instruction share a rank. Hundreds of them would crowd out an episode
that moves alike but is worded otherwise, so the few that are best by pose are always recalled.
"""

from dataclasses import dataclass

import numpy as np

from lerobot_sieve.mining.pool.pool import Pool
from lerobot_sieve.mining.pool.pose_index import NO_KEY, PoseIndex
from lerobot_sieve.mining.queries import Queries
from lerobot_sieve.mining.windows import KEY_STRIDE
from lerobot_sieve.support.arrays import evenly

FUSION_OFFSET = 60  # The customary value for reciprocal rank fusion. It was not tuned here.
# Keys asked of the pose index for each episode that is wanted. In one probe, 1,000 neighbours lay in 179 episodes.
KEYS_PER_CANDIDATE = 6
POSE_ALONE_SHARE = 0.25  # Of the candidates. It was not tuned.
# These three bound the work for a query, and were not tuned.
SEARCH_GROWTH = 4
MAX_KEYS_PER_CANDIDATE = 96  # So a search grows twice at most.
MAX_TIED_EPISODES = 600  # Thousands may share one instruction, and all their poses would have to be compared.


@dataclass(frozen=True, kw_only=True)
class Recalled:
    """(queries, candidates) each, best first. A query with fewer candidates has NO_KEY and NaN in the rest."""

    keys: np.ndarray  # Each episode's window that is nearest by pose.
    pose_distances: np.ndarray
    scores: np.ndarray


@dataclass(frozen=True, kw_only=True)
class _Neighbours:
    """Windows, and how far the pose of each is from one query's."""

    keys: np.ndarray
    squared_distances: np.ndarray

    def __len__(self) -> int:
        return len(self.keys)

    def __getitem__(self, chosen: np.ndarray) -> "_Neighbours":
        return _Neighbours(keys=self.keys[chosen], squared_distances=self.squared_distances[chosen])

    def joined(self, others: "_Neighbours") -> "_Neighbours":
        return _Neighbours(
            keys=np.append(self.keys, others.keys),
            squared_distances=np.append(self.squared_distances, others.squared_distances),
        )


class Recall:
    """Recalls episodes for queries that share an instruction and a set of fingers.

    Args:
        pool: The human windows.
        index: The pool's pose index for these fingers.
        fingers: (2, 5): those that the queries move.
        searchable: (keys,): from `pool.searchable(fingers)`.
        similarities: (episodes,): the cosine between each episode's instruction and the queries'.
        count: How many episodes to recall for each query.
    """

    def __init__(
        self,
        pool: Pool,
        index: PoseIndex,
        *,
        fingers: np.ndarray,
        searchable: np.ndarray,
        similarities: np.ndarray,
        count: int,
    ) -> None:
        self.pool = pool
        self.searchable = searchable
        self.similarities = similarities
        self._index = index
        self._fingers = fingers
        self._count = count

        has_searchable_key = np.logical_or.reduceat(searchable, pool.first_keys[:-1])
        usable = np.flatnonzero(has_searchable_key)
        self._attainable = min(count, len(usable))
        negated_in_order = np.sort(-similarities[usable])
        episodes_ahead = np.searchsorted(negated_in_order, -similarities)
        self._language_scores = _reciprocal_rank(episodes_ahead)

        # The episodes that are best by language may be far by pose, where the index would not find them. So all
        # their windows are kept at hand.
        keys = pool.keys_of(self._best_by_language(usable, -negated_in_order))
        self._language_keys = keys[searchable[keys]]
        self._language_poses = pool.frames.poses(self._language_keys * KEY_STRIDE, fingers)
        episodes = pool.episode_of_key[self._language_keys]
        self._language_run_starts = np.flatnonzero(np.diff(episodes, prepend=-1))

    def episodes_for(self, queries: Queries) -> Recalled:
        poses = queries.frames.poses(queries.starts, self._fingers)
        shape = (len(queries), self._count)
        recalled = Recalled(
            keys=np.full(shape, NO_KEY), pose_distances=np.full(shape, np.nan), scores=np.full(shape, np.nan)
        )
        by_pose = self._found_by_pose(poses, KEYS_PER_CANDIDATE * self._count)
        for query, pose in enumerate(poses):
            found = self._nearest_of_each_episode(by_pose[query].joined(self._found_by_language(pose)))
            pose_scores = _reciprocal_rank(np.arange(len(found)))
            scores = pose_scores + self._language_scores[self.pool.episode_of_key[found.keys]]
            best = self._best(scores)
            filled = slice(len(best))
            recalled.keys[query, filled] = found.keys[best]
            recalled.pose_distances[query, filled] = np.sqrt(found.squared_distances[best].clip(0))
            recalled.scores[query, filled] = scores[best]
        return recalled

    def _best(self, scores: np.ndarray) -> np.ndarray:
        """`count` positions, from the highest score down. `scores` are those of episodes in order of pose."""
        is_reserved = np.arange(len(scores)) < int(POSE_ALONE_SHARE * self._count)
        chosen = np.sort(np.lexsort((-scores, ~is_reserved))[: self._count])
        return chosen[np.argsort(-scores[chosen], kind="stable")]

    def _best_by_language(self, usable: np.ndarray, descending: np.ndarray) -> np.ndarray:
        """The `count` best of the usable episodes, and those that tie with the last. `descending` is their cosines."""
        if not len(usable) or not self.similarities.any():
            return usable[:0]
        cut = descending[self._attainable - 1]
        above = usable[self.similarities[usable] > cut]
        tied = usable[self.similarities[usable] == cut]
        sampled = evenly(len(tied), max(self._count, MAX_TIED_EPISODES))
        return np.union1d(above, tied[sampled])

    def _found_by_language(self, pose: np.ndarray) -> _Neighbours:
        """The window nearest to this pose in each of the episodes that are best by language."""
        squared = (2 - 2 * (self._language_poses @ pose)).clip(0)  # |a - b|^2 of unit vectors.
        nearest = least_in_each_run(squared, self._language_run_starts)
        return _Neighbours(keys=self._language_keys[nearest], squared_distances=squared[nearest])

    def _found_by_pose(self, poses: np.ndarray, key_count: int) -> list[_Neighbours]:
        """For each pose, the nearest window of each of the nearest episodes. If those are too few, it looks further."""
        all_squared, all_keys = self._index.search(poses, key_count)
        found = []
        for squared, keys in zip(all_squared, all_keys, strict=True):
            is_usable = (keys != NO_KEY) & self.searchable[keys]
            neighbours = _Neighbours(keys=keys[is_usable], squared_distances=squared[is_usable])
            found.append(self._nearest_of_each_episode(neighbours))

        short = [query for query, neighbours in enumerate(found) if len(neighbours) < self._attainable]
        if short and key_count < min(len(self._index), MAX_KEYS_PER_CANDIDATE * self._count):
            further = self._found_by_pose(poses[short], SEARCH_GROWTH * key_count)
            for query, neighbours in zip(short, further, strict=True):
                found[query] = neighbours
        return found

    def _nearest_of_each_episode(self, neighbours: _Neighbours) -> _Neighbours:
        """Nearest first."""
        order = np.argsort(neighbours.squared_distances, kind="stable")
        episodes = self.pool.episode_of_key[neighbours.keys[order]]
        _, firsts = np.unique(episodes, return_index=True)
        return neighbours[order[np.sort(firsts)]]


def _reciprocal_rank(ahead: np.ndarray) -> np.ndarray:
    """`ahead` counts those that come before, so the best has rank 1."""
    return 1 / (FUSION_OFFSET + 1 + ahead)


def least_in_each_run(values: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """The position of the first minimum in each run of `values`, which are float32 and not negative.

    NumPy has no argmin for runs. But such a float sorts as its bits do, so each is put above its position in one
    integer, and the least of those holds the answer.
    """
    bits = values.view(np.int32).astype(np.int64)
    tagged = (bits << 32) | np.arange(len(values))
    return np.minimum.reduceat(tagged, starts) & 0xFFFFFFFF
