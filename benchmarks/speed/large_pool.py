"""Recall and rank at the size of the SiMDex paper. The pool takes 5 GB of disk, and is deleted afterwards."""

from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.spatial.transform import Rotation

from lerobot_sieve.demo.hands import hand_points
from lerobot_sieve.hands.recordings import Identity, Landmarks, Recording
from lerobot_sieve.mining.matches import Matches
from lerobot_sieve.mining.pool.episode import PoolEpisode, pool_episode
from lerobot_sieve.mining.pool.faiss_index import FaissIndex
from lerobot_sieve.mining.pool.files import PoolWriter, read_pool
from lerobot_sieve.mining.pool.pool import Pool
from lerobot_sieve.mining.pool.pose_index import PoseIndex, add_keys, searchable_keys
from lerobot_sieve.mining.pool.pose_index_files import store_usual_pose_indexes, stored_pose_index
from lerobot_sieve.mining.queries import Queries, queries_of
from lerobot_sieve.mining.settings import MineSettings
from lerobot_sieve.mining.stages.cascade import Language, recall_and_rank
from lerobot_sieve.mining.windows import KEY_STRIDE, RATE, STEPS, tracks_to_match

from .timing import fresh, in_python, row

# The paper's pool has 32M windows in 165,000 episodes.
EPISODES = 165_000
LENGTH = 224
EPISODES_PER_BATCH = 250
HUMAN_TASKS = 200
WORDINGS_PER_TASK = 100
SENTENCE_WIDTH = 384
ROBOT_TASKS = 10
ROBOT_EPISODES_PER_TASK = 320
QUERIES = 45_000
SAMPLED_QUERIES = 600  # Exact search is too slow for them all.
SETTINGS = MineSettings()


def one_hand(rng: np.random.Generator, count: int, mirror: int, resting_share: float) -> np.ndarray:
    """(frames, points, 3). Each episode has its own grasp, and fingers that also move one by one and sideways."""
    frames = count * LENGTH

    def wandering(width: int, every: int) -> np.ndarray:
        knots = np.arange(0, frames + every, every)
        spline = CubicSpline(knots, rng.normal(size=(len(knots), width)))
        return spline(np.arange(frames)).astype(np.float32)

    is_working = np.repeat(rng.random(count) > resting_share, LENGTH)
    effort = np.convolve(is_working, np.ones(15) / 15, "same")[:, None] * 0.97 + 0.03
    grasp = 0.45 + 0.12 * wandering(5, 2 * LENGTH)
    closing = 0.17 * wandering(1, 20) + 0.07 * wandering(5, 16)
    points = hand_points(grasp + effort * closing)
    sideways = 0.006 * wandering(15, LENGTH) + 0.003 * effort * wandering(15, 18)
    points[:, 3:] += sideways.reshape(-1, 5, 3)
    turns = Rotation.from_rotvec(0.3 * effort * wandering(3, 24)).as_matrix()
    wrist_path = 0.06 * effort * wandering(3, 24)
    return (points * [1, mirror, 1]) @ turns + wrist_path[:, None]


def hands(seed: int, count: int) -> Recording:
    """`count` episodes end to end."""
    rng = np.random.default_rng(seed)
    left = one_hand(rng, count, mirror=-1, resting_share=0.6)
    right = one_hand(rng, count, mirror=1, resting_share=0.1)
    points = np.stack([left, right], axis=1).astype(np.float32)
    return Recording("", "", RATE, Landmarks(points, np.eye(4)[None]))


def batch_of_episodes(batch: int) -> list[PoolEpisode]:
    """Made as one long episode, which is much quicker, and then cut."""
    recording = hands(batch, EPISODES_PER_BATCH)
    whole = pool_episode(recording, tracks_to_match(recording), Identity())
    by_episode = {}
    for name, values in whole.arrays.items():
        by_episode[name] = values.reshape(EPISODES_PER_BATCH, -1, *values.shape[1:]).copy()
    # No window may run on into the next episode.
    by_episode["seen"][:, -STEPS:] = False
    by_episode["activity"][:, -(STEPS // KEY_STRIDE) :] = 0

    episodes = []
    for number in range(EPISODES_PER_BATCH):
        arrays = {name: values[number] for name, values in by_episode.items()}
        episodes.append(replace(whole, name=f"{batch}/{number}", length=LENGTH, arrays=arrays))
    return episodes


def build(folder: Path) -> None:
    folder.mkdir(parents=True)
    writer = PoolWriter(folder)
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as workers:
        for episodes in workers.map(batch_of_episodes, range(EPISODES // EPISODES_PER_BATCH)):
            writer.append(episodes)
    pool = read_pool(folder)
    indexing = in_python(lambda: store_usual_pose_indexes(folder, pool))
    row("building the three pose indexes of the large pool, once", indexing)


def robot_queries(rng: np.random.Generator) -> Queries:
    """Each task's episodes are one long one, so a query's episode is its task."""
    by_task = []
    for task in range(ROBOT_TASKS):
        recording = hands(10**6 + task, ROBOT_EPISODES_PER_TASK)
        by_task.append(queries_of(tracks_to_match(recording), SETTINGS.stride))
    queries = Queries.of_episodes(by_task)
    chosen = rng.choice(len(queries), min(QUERIES, len(queries)), replace=False)
    return queries[np.sort(chosen)]


def random_language(rng: np.random.Generator, pool: Pool, queries: Queries) -> Language:
    """The wordings of a task scatter about one vector, and the robot uses the first of each."""
    meanings = np.repeat(rng.normal(size=(HUMAN_TASKS, SENTENCE_WIDTH)), WORDINGS_PER_TASK, axis=0)
    sentences = meanings + 0.6 * rng.normal(size=meanings.shape)
    sentences = (sentences / np.linalg.norm(sentences, axis=1, keepdims=True)).astype(np.float32)
    return Language(
        robot=sentences[::WORDINGS_PER_TASK],
        of_queries=queries.episodes,
        human=sentences,
        of_episodes=rng.integers(len(sentences), size=len(pool.names)),
    )


def flat_index(pool: Pool, fingers: np.ndarray) -> FaissIndex:
    index = FaissIndex()
    index.create(3 * int(fingers.sum()), "IDMap,Flat")
    add_keys(index, pool, fingers, searchable_keys(pool, fingers))
    return index


class Search:
    """`in_python` gives only the time, so `run` keeps its result in `matches`."""

    matches: Matches

    def __init__(
        self, pool: Pool, queries: Queries, language: Language, pose_index: Callable[[np.ndarray], PoseIndex]
    ) -> None:
        self._pool = pool
        self._queries = queries
        self._language = replace(language, of_queries=queries.episodes)
        self._pose_index = pose_index

    def run(self) -> None:
        ranked = recall_and_rank(
            self._pool,
            self._queries,
            self._language,
            pose_index=self._pose_index,
            candidates=SETTINGS.candidates,
            finalists=SETTINGS.matches,
        )
        self.matches = ranked.matches


def share_found(pool: Pool, found: Matches, exact: Matches, sampled: np.ndarray) -> float:
    """Of the exact matches of the sampled queries, those for which an overlapping window was found."""
    found = found[np.isin(found.queries, sampled)]
    is_same_query = found.queries == sampled[exact.queries][:, None]
    is_same_episode = pool.episode_of(found.starts) == pool.episode_of(exact.starts)[:, None]
    overlaps = np.abs(found.starts - exact.starts[:, None]) < STEPS
    return (is_same_query & is_same_episode & overlaps).any(1).mean()


def search(folder: Path) -> None:
    pool = read_pool(folder)
    rng = np.random.default_rng(0)
    queries = robot_queries(rng)
    language = random_language(rng, pool, queries)
    approximate = Search(pool, queries, language, partial(stored_pose_index, folder, pool))
    ours = in_python(approximate.run)

    sampled = np.flatnonzero(queries.episodes == 0)[:SAMPLED_QUERIES]
    finger_sets = np.unique(queries.fingers[sampled], axis=0)
    flat_indexes = {fingers.tobytes(): flat_index(pool, fingers) for fingers in finger_sets}
    exact = Search(pool, queries[sampled], language, lambda fingers: flat_indexes[fingers.tobytes()])
    exact_seconds = in_python(exact.run).seconds * len(queries) / SAMPLED_QUERIES

    agreement = share_found(pool, approximate.matches, exact.matches, sampled)
    size = f"{len(queries):,} queries in {pool.window_count / 1e6:.0f}M windows"
    work = f"recall and rank, {size}, {agreement:.1%} of the exact matches"
    row(work, ours, f"exact faiss search, from {SAMPLED_QUERIES} queries", exact_seconds)


def large_pool(folder: Path) -> None:
    pool_folder = fresh(folder / "large-pool")
    try:
        for step in (build, search):  # Each in a process of its own, for its own peak memory.
            with ProcessPoolExecutor(1, get_context("spawn")) as process:
                process.submit(step, pool_folder).result()
    finally:
        fresh(pool_folder)
