"""Recall and rank every query."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from lerobot_sieve.mining.matches import Matches
from lerobot_sieve.mining.pool.pool import Pool
from lerobot_sieve.mining.pool.pose_index import PoseIndex
from lerobot_sieve.mining.queries import Queries
from lerobot_sieve.mining.stages.rank import compare, rank_sums
from lerobot_sieve.mining.stages.recall import Recall, best_sketched
from lerobot_sieve.mining.windows import KEY_STRIDE
from lerobot_sieve.support.arrays import members_of
from lerobot_sieve.support.progress import track
from lerobot_sieve.support.threads import single_threaded_algebra, thread_map

QUERIES_PER_BATCH, WINDOWS_PER_BLOCK = 128, 1600
SHIFTS = np.array([0, -1, 1, -2, 2, -3, 3])


@dataclass(frozen=True)
class Language:
    of_queries: np.ndarray  # Each query's row of `robot`.
    robot: np.ndarray  # Unit vectors of the distinct instructions.
    of_episodes: np.ndarray
    human: np.ndarray


@dataclass(frozen=True)
class Batch:
    members: np.ndarray
    fingers: np.ndarray
    recall: Recall
    language: np.ndarray


def recall_and_rank(
    pool: Pool,
    queries: Queries,
    language: Language,
    pose_index: Callable[[np.ndarray], PoseIndex],
    candidates: int,
    count: int,
) -> tuple[Matches, int]:
    """Each query's best `count` matches, each in another episode, and how many episodes were recalled in all."""

    def batches() -> Iterator[Batch]:
        hand_sets = np.unique(queries.fingers.reshape(len(queries), -1), axis=0, return_inverse=True)[1]
        for alike in members_of(hand_sets):
            fingers = queries.fingers[alike[0]]
            index, searchable = pose_index(fingers), pool.searchable(fingers.any(1))
            for members in (alike[part] for part in members_of(language.of_queries[alike])):
                cosines = (language.human @ language.robot[language.of_queries[members[0]]])[language.of_episodes]
                recall = Recall(pool, index, fingers, searchable, cosines, candidates)
                for at in range(0, len(members), QUERIES_PER_BATCH):
                    yield Batch(members[at : at + QUERIES_PER_BATCH], fingers, recall, cosines)

    def results() -> Iterator[None]:
        for members, matches, recalled_count in thread_map(
            lambda batch: _matched(pool, queries, batch, count), batches()
        ):
            parts.append(matches)
            recalled.append(recalled_count)
            yield from [None] * members

    parts: list[Matches] = []
    recalled: list[int] = []
    with single_threaded_algebra():
        for _ in track(results(), "Matching queries", len(queries)):
            pass
    matches = Matches.joined(parts)
    return matches[np.argsort(matches.queries, kind="stable")], sum(recalled)


def _matched(pool: Pool, queries: Queries, batch: Batch, count: int) -> tuple[int, Matches, int]:
    members, fingers, sides = batch.members, batch.fingers, batch.fingers.any(1)
    recalled = batch.recall(queries.frames.poses(queries.starts[members], fingers))
    width = max(1, int((recalled.keys >= 0).sum(1).max()))
    keys = np.repeat(recalled.keys[:, :width, None], 2, axis=2)  # The window nearest by pose, and by sketch.
    is_real = keys >= 0
    for row, query in enumerate(members):
        if is_real[row].any():
            real = is_real[row, :, 0]
            keys[row, real, 1] = best_sketched(
                pool, batch.recall.searchable, keys[row, real, 0], queries.sketches[:, query], sides
            )

    def compared(starts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        step = max(1, WINDOWS_PER_BLOCK // starts[0].size)  # So that a block's windows stay in the cache.
        blocks = [
            compare(
                queries.frames,
                queries.starts[members[at : at + step]],
                pool.frames,
                block.reshape(len(block), -1),
                fingers,
            )
            for at in range(0, len(members), step)
            for block in [starts[at : at + step]]
        ]
        return np.concatenate([b.distances for b in blocks]), np.concatenate([b.quality for b in blocks])

    starts, rows = keys.clip(0) * KEY_STRIDE, np.arange(len(members))[:, None]
    scores = rank_sums(compared(starts)[0], is_real.reshape(len(members), -1)).reshape(keys.shape)
    finalists = np.argsort(scores.min(2), axis=1, kind="stable")[:, :count]
    starts = starts[rows, finalists, scores.argmin(2)[rows, finalists]]

    shifted = (starts[..., None] + SHIFTS).clip(0)
    is_whole = pool.is_seen[shifted][..., sides].all(3) & (
        pool.episode_of(shifted) == pool.episode_of(starts)[..., None]
    )
    shifted = np.where(is_whole, shifted, starts[..., None])
    distances, quality = compared(shifted)
    best = quality.reshape(shifted.shape).argmax(2) + np.arange(starts.shape[1]) * len(SHIFTS)
    starts = shifted.reshape(len(members), -1)[rows, best]
    columns = (
        np.broadcast_to(members[:, None], starts.shape),
        starts,
        recalled.pose_distances[rows, finalists],
        batch.language[pool.episode_of(starts)],
        recalled.scores[rows, finalists],
        distances[rows, best],
        scores.min(2)[rows, finalists],
        np.full(starts.shape, np.nan),
        quality[rows, best],
    )
    found = is_real[rows, finalists, 0]
    return len(members), Matches(*(column[found] for column in columns)), int(is_real[..., 0].sum())
