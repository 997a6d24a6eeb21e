"""Recall and rank at the size of the SiMDex paper. The pool takes 5 GB of disk, and is deleted afterwards."""

from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from dataclasses import fields, replace
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.spatial.transform import Rotation

from lerobot_sieve.demo.hands import hand_points
from lerobot_sieve.hands.recordings import Identity, Landmarks, Recording
from lerobot_sieve.hands.tracks import tracks_of
from lerobot_sieve.mining.index import USUAL_HANDS
from lerobot_sieve.mining.matches import Matches
from lerobot_sieve.mining.pool.episode import PoolEpisode, pool_episode
from lerobot_sieve.mining.pool.faiss_index import FaissIndex
from lerobot_sieve.mining.pool.files import PoolWriter, read_pool
from lerobot_sieve.mining.pool.pool import Pool
from lerobot_sieve.mining.pool.pose_index import add_keys, searchable_keys
from lerobot_sieve.mining.pool.pose_indexes import stored_pose_index
from lerobot_sieve.mining.queries import Queries, queries_of
from lerobot_sieve.mining.settings import MineSettings
from lerobot_sieve.mining.stages.cascade import Language, recall_and_rank
from lerobot_sieve.mining.windows import STEPS

from .timing import fresh, in_python, row

EPISODES, LENGTH, BATCH, QUERIES, SAMPLED = 165_000, 224, 250, 45_000, 600
TASKS, WORDINGS, ROBOT_TASKS = 200, 100, 10


def hands(seed: int, count: int) -> Recording:
    """`count` episodes end to end. Each has its own grasp, and fingers that also move one by one and sideways."""
    rng, frames = np.random.default_rng(seed), count * LENGTH

    def wandering(width: int, every: int) -> np.ndarray:
        knots = np.arange(0, frames + every, every)
        return CubicSpline(knots, rng.normal(size=(len(knots), width)))(np.arange(frames)).astype(np.float32)

    sides = []
    for mirror, resting_share in ((-1, 0.6), (1, 0.1)):
        effort = (
            np.convolve(np.repeat(rng.random(count) > resting_share, LENGTH), np.ones(15) / 15, "same")[:, None] * 0.97
            + 0.03
        )
        curls = 0.45 + 0.12 * wandering(5, 2 * LENGTH) + effort * (0.17 * wandering(1, 20) + 0.07 * wandering(5, 16))
        points = hand_points(curls)
        points[:, 3:] += (0.006 * wandering(15, LENGTH) + 0.003 * effort * wandering(15, 18)).reshape(-1, 5, 3)
        turns = Rotation.from_rotvec(0.3 * effort * wandering(3, 24)).as_matrix()
        sides.append((points * [1, mirror, 1]) @ turns + (0.06 * effort * wandering(3, 24))[:, None])
    return Recording("", "", 30, Landmarks(np.stack(sides, axis=1).astype(np.float32), np.eye(4)[None]))


def batch_of_episodes(batch: int) -> list[PoolEpisode]:
    whole = pool_episode(hands(batch, BATCH), Identity(), Counter())
    arrays = {name: values.reshape(BATCH, -1, *values.shape[1:]).copy() for name, values in whole.arrays.items()}
    arrays["seen"][:, -STEPS:], arrays["activity"][:, -(STEPS // 4) :] = False, 0
    each = [{name: values[number] for name, values in arrays.items()} for number in range(BATCH)]
    return [PoolEpisode(f"{batch}/{number}", "", 30.0, LENGTH, Identity(), own) for number, own in enumerate(each)]


def only(queries: Queries, chosen: np.ndarray) -> Queries:
    arrays = {
        spec.name: getattr(queries, spec.name)[chosen]
        for spec in fields(queries)
        if spec.name in ("starts", "episodes", "steps", "fingers")
    }
    return replace(queries, sketches=queries.sketches[:, chosen], **arrays)


def flat_index(pool: Pool, fingers: np.ndarray) -> FaissIndex:
    index = FaissIndex()
    index.create(3 * int(fingers.sum()), "IDMap,Flat")
    add_keys(index, pool, fingers, searchable_keys(pool, fingers))
    return index


def build(folder: Path) -> None:
    folder.mkdir(parents=True)
    writer = PoolWriter(folder)
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as workers:
        for episodes in workers.map(batch_of_episodes, range(EPISODES // BATCH)):
            writer.append(episodes)
    pool = read_pool(folder)
    indexing = in_python(
        lambda: [len(stored_pose_index(folder, pool, np.repeat(sides[:, None], 5, 1))) for sides in USUAL_HANDS]
    )
    row("building the three pose indexes of that pool, once", indexing)


def search(folder: Path) -> None:
    pool, rng, settings = read_pool(folder), np.random.default_rng(0), MineSettings()
    queries = queries_of((tracks_of(hands(10**6 + n, 320), 30) for n in range(ROBOT_TASKS)), settings.stride)
    queries = only(queries, np.sort(rng.choice(len(queries), min(QUERIES, len(queries)), replace=False)))
    sentences = np.repeat(rng.normal(size=(TASKS, 384)), WORDINGS, axis=0) + 0.6 * rng.normal(
        size=(TASKS * WORDINGS, 384)
    )
    sentences = (sentences / np.linalg.norm(sentences, axis=1, keepdims=True)).astype(np.float32)
    language = Language(
        queries.episodes, sentences[::WORDINGS], rng.integers(len(sentences), size=len(pool.names)), sentences
    )
    found: list[Matches] = []

    def cascade(asked: Queries, index_of: object) -> None:
        spoken = replace(language, of_queries=asked.episodes)
        found.append(recall_and_rank(pool, asked, spoken, index_of, settings.candidates, settings.matches)[0])

    ours = in_python(lambda: cascade(queries, partial(stored_pose_index, folder, pool)))
    sampled = np.flatnonzero(queries.episodes == 0)[:SAMPLED]
    exact = {fingers.tobytes(): flat_index(pool, fingers) for fingers in np.unique(queries.fingers[sampled], axis=0)}
    slow = in_python(lambda: cascade(only(queries, sampled), lambda fingers: exact[fingers.tobytes()])).seconds
    fast, true = found
    fast = fast[np.isin(fast.queries, sampled)]
    is_same = (fast.queries == sampled[true.queries][:, None]) & (np.abs(fast.starts - true.starts[:, None]) < STEPS)
    agreement = (is_same & (pool.episode_of(fast.starts) == pool.episode_of(true.starts)[:, None])).any(1).mean()
    work = (
        f"recall and rank, {len(queries):,} queries in {pool.window_count / 1e6:.0f}M windows, "
        f"{agreement:.1%} of the exact matches"
    )
    row(work, ours, f"exact faiss search, from {SAMPLED} queries", slow * len(queries) / SAMPLED)


def large_pool(folder: Path) -> None:
    try:
        for step in (build, search):  # Each in a process of its own, for its own peak memory.
            with ProcessPoolExecutor(1, get_context("spawn")) as process:
                process.submit(step, fresh(folder / "large-pool") if step is build else folder / "large-pool").result()
    finally:
        fresh(folder / "large-pool")
