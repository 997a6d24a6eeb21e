"""Stage 2 of SiMDex: rank the windows that the recalled episodes offer, and keep the best few episodes.

    score(window) = the sum of its ranks, among the query's candidates, on each of the four distances

Lower is better. Only every fourth window is searchable, so each finalist is then aligned to the frame.
All the queries given to a function here must move the same fingers.
"""

from dataclasses import dataclass

import numpy as np
from scipy.stats import rankdata

from lerobot_sieve.mining.pool.pool import Pool
from lerobot_sieve.mining.pool.pose_index import NO_KEY
from lerobot_sieve.mining.queries import Queries
from lerobot_sieve.mining.stages.distances import WINDOWS_PER_BLOCK, Compared, compare
from lerobot_sieve.mining.windows import KEY_STRIDE, sides_of

SHIFTS = np.array([0, -1, 1, -2, 2, -3, 3])  # Up to the neighbouring keys. Of two that tie, the smaller wins.


@dataclass(frozen=True, kw_only=True)
class Finalists:
    """(queries, finalists) each, best first."""

    candidates: np.ndarray  # Which of the query's recalled episodes it is.
    starts: np.ndarray  # That episode's best window.
    scores: np.ndarray  # Infinite where the query had too few candidates to fill this place.


@dataclass(frozen=True, kw_only=True)
class Aligned:
    starts: np.ndarray  # (queries, finalists)
    distances: np.ndarray  # (queries, finalists, DISTANCES)
    quality: np.ndarray  # (queries, finalists)
    largest_errors: np.ndarray  # (queries, finalists)


def choose_finalists(pool: Pool, queries: Queries, offered: np.ndarray, count: int) -> Finalists:
    """`offered` is (queries, episodes, windows): the keys that each recalled episode offers, or NO_KEY."""
    starts = offered.clip(0) * KEY_STRIDE  # The pool's first window stands in for those that are missing.
    distances = _compare_in_blocks(pool, queries, starts.reshape(len(queries), -1)).distances
    is_real = (offered != NO_KEY).reshape(len(queries), -1)
    window_scores = rank_sums(distances, is_real).reshape(offered.shape)

    episode_scores = window_scores.min(2)
    best_episodes = np.argsort(episode_scores, axis=1, kind="stable")[:, :count]
    rows = np.arange(len(queries))[:, None]
    best_windows = window_scores.argmin(2)[rows, best_episodes]
    return Finalists(
        candidates=best_episodes,
        starts=starts[rows, best_episodes, best_windows],
        scores=episode_scores[rows, best_episodes],
    )


def rank_sums(distances: np.ndarray, is_real: np.ndarray) -> np.ndarray:
    """(queries, candidates), with infinity where there is no candidate. Equal distances share a rank."""
    comparable = np.where(is_real[..., None], distances, np.inf)
    ranks = rankdata(comparable, "min", axis=1)
    return np.where(is_real, ranks.sum(2), np.inf)


def align(pool: Pool, queries: Queries, starts: np.ndarray) -> Aligned:
    """Move each of these (queries, finalists) windows by whichever of SHIFTS gives it the best quality."""
    shifted = _shifted_starts(pool, starts, sides_of(queries.fingers[0]))
    compared = _compare_in_blocks(pool, queries, shifted.reshape(len(queries), -1))
    quality = compared.quality.reshape(shifted.shape)
    distances = compared.distances.reshape(*shifted.shape, -1)
    largest_errors = compared.largest_errors.reshape(shifted.shape)

    rows, finalists = np.indices(starts.shape)
    best_shifts = quality.argmax(2)
    return Aligned(
        starts=shifted[rows, finalists, best_shifts],
        distances=distances[rows, finalists, best_shifts],
        quality=quality[rows, finalists, best_shifts],
        largest_errors=largest_errors[rows, finalists, best_shifts],
    )


def _shifted_starts(pool: Pool, starts: np.ndarray, sides: list[int]) -> np.ndarray:
    """(*starts.shape, SHIFTS). A shift that would lose sight of a hand, or leave the episode, is not made."""
    unshifted = starts[..., None]
    shifted = (unshifted + SHIFTS).clip(0)
    is_seen = pool.is_seen[shifted][..., sides].all(-1)
    is_same_episode = pool.episode_of(shifted) == pool.episode_of(unshifted)
    return np.where(is_seen & is_same_episode, shifted, unshifted)


def _compare_in_blocks(pool: Pool, queries: Queries, starts: np.ndarray) -> Compared:
    """`starts` is (queries, candidates)."""
    fingers = queries.fingers[0]
    queries_per_block = max(1, WINDOWS_PER_BLOCK // starts.shape[1])
    blocks = []
    for first in range(0, len(queries), queries_per_block):
        rows = slice(first, first + queries_per_block)
        blocks.append(compare(queries.frames, queries.starts[rows], pool.frames, starts[rows], fingers))
    return Compared(
        distances=np.concatenate([block.distances for block in blocks]),
        quality=np.concatenate([block.quality for block in blocks]),
        largest_errors=np.concatenate([block.largest_errors for block in blocks]),
    )
