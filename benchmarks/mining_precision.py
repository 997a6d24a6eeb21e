"""Does each stage of mining find truer clips? A generated pool with known skills, among three kinds of decoy."""

import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np

import lerobot_sieve
from lerobot_sieve import Mined
from lerobot_sieve.demo.hands import crowd, write_hand_robot, write_humans
from lerobot_sieve.demo.skills import SKILLS
from lerobot_sieve.encoders.sentences import embed_sentences
from lerobot_sieve.mining.pool.pool import Pool
from lerobot_sieve.mining.pool.pose_index import exact_index
from lerobot_sieve.mining.queries import Queries
from lerobot_sieve.mining.stages.recall import Recall

ROBOT_SKILLS = list(SKILLS) * 4  # One for each robot episode.
HUMANS_PER_SKILL = 20  # Each comes with three decoys.
RECALLED = 100
TOP = 10
SEED = 7

Pick = tuple[int, str]  # A query's robot episode, and the name of a human episode that was picked for it.


def recalled_episodes(pool: Pool, query: Queries, similarities: np.ndarray) -> np.ndarray:
    fingers = query.fingers[0]
    index = exact_index(pool, fingers)
    searchable = pool.searchable(fingers)
    recall = Recall(pool, index, fingers=fingers, searchable=searchable, similarities=similarities, count=RECALLED)
    return pool.episode_of_key[recall.episodes_for(query).keys[0]]


def picks_before_ranking(pool: Pool, queries: Queries) -> dict[str, list[Pick]]:
    rng = np.random.default_rng(SEED)
    sentences = embed_sentences(pool.instructions, None, None)
    picks = defaultdict(list)
    for position, robot_episode in enumerate(queries.episodes):
        query = queries[np.array([position])]
        instruction = SKILLS[ROBOT_SKILLS[robot_episode]].words
        similarities = sentences @ embed_sentences([instruction], None, None)[0]
        shuffled = rng.permutation(len(similarities))
        by_language = shuffled[np.argsort(-similarities[shuffled].round(4), kind="stable")]
        by_pose = recalled_episodes(pool, query, np.zeros_like(similarities))
        fused = recalled_episodes(pool, query, similarities)
        episodes_by_stage = {
            "random": shuffled[:TOP],
            "language alone": by_language[:TOP],
            "pose alone": by_pose[:TOP],
            "both, fused": fused[:TOP],
            "recall": fused,
        }
        for stage, episodes in episodes_by_stage.items():
            picks[stage] += [(robot_episode, pool.names[episode]) for episode in episodes]
    return picks


def picks_of(mined: Mined) -> list[Pick]:
    return [(match["anchor_episode"], match["source"]) for match in mined.matches.to_pylist()]


def show_precision(robot: Path, pool: Path) -> None:
    ranked = lerobot_sieve.mine(robot, pool, keep=1, matches=TOP, min_quality=0, rerank=False)
    reranked = lerobot_sieve.mine(robot, pool, keep=1, matches=TOP, min_quality=0)
    cut = lerobot_sieve.mine(robot, pool, keep=1, matches=TOP)
    picks_by_stage = picks_before_ranking(ranked.pool, ranked.queries)
    picks_by_stage["rank"] = picks_of(ranked)
    picks_by_stage["re-rank"] = picks_of(reranked)
    picks_by_stage["re-rank and the quality cut"] = picks_of(cut)

    print("| stage | precision | matches |\n|---|--:|--:|")
    for stage, picks in picks_by_stage.items():
        is_true = [name.startswith(f"true/{ROBOT_SKILLS[robot_episode]}/") for robot_episode, name in picks]
        print(f"| {stage} | {np.mean(is_true):.2f} | {len(picks)} |")


def show_uncovered_without(skill: str, folder: Path) -> None:
    """An episode with no video is not indexed. The skill's decoys stay in the pool."""
    videos = list((folder / "humans/true" / skill).glob("*.mp4"))
    for video in videos:
        video.rename(video.with_suffix(".hidden"))
    pool = folder / f"pool-{skill}"
    lerobot_sieve.index(folder / "humans", pool)
    coverage = lerobot_sieve.mine(folder / "robot", pool).coverage.to_pylist()
    uncovered = [task["task"] for task in coverage if not task["covered"]]
    print(f"Without {skill}, uncovered: {uncovered}")
    for video in videos:
        video.with_suffix(".hidden").rename(video)


def main(folder: Path) -> None:
    (folder / "robot").mkdir()
    write_hand_robot(folder / "robot", ROBOT_SKILLS, seed=SEED)
    write_humans(folder / "humans", crowd(list(SKILLS), HUMANS_PER_SKILL), seed=SEED + 1)
    lerobot_sieve.index(folder / "humans", folder / "pool")
    show_precision(folder / "robot", folder / "pool")
    for skill in SKILLS:
        show_uncovered_without(skill, folder)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
