"""Does each stage of mining find truer clips? A generated pool with known skills, among three kinds of decoy."""

import tempfile
from pathlib import Path

import numpy as np

import lerobot_sieve
from lerobot_sieve.demo.hands import SKILLS, crowd, write_hand_robot, write_humans
from lerobot_sieve.encoders.sentences import embed_sentences
from lerobot_sieve.mining.pool.pose_index import exact_index
from lerobot_sieve.mining.stages.recall import Recall

EACH, TOP, SEED = 20, 10, 7


def main(folder: Path) -> None:
    skills, rng = list(SKILLS) * 4, np.random.default_rng(SEED)
    (folder / "robot").mkdir()
    write_hand_robot(folder / "robot", skills, seed=SEED)
    people = crowd(list(SKILLS), EACH)
    write_humans(folder / "humans", people, seed=SEED + 1)
    lerobot_sieve.index(folder / "humans", folder / "pool")
    ranked, reranked, default = (
        lerobot_sieve.mine(folder / "robot", folder / "pool", keep=1, matches=TOP, **settings)
        for settings in ({"rerank": False, "min_quality": 0}, {"min_quality": 0}, {})
    )
    pool, queries = ranked.pool, ranked.queries
    sentences, found = embed_sentences(pool.instructions, None, None), {}
    for query, (episode, fingers) in enumerate(zip(queries.episodes, queries.fingers, strict=True)):
        language = sentences @ embed_sentences([SKILLS[skills[episode]].words], None, None)[0]
        shuffled, pose = rng.permutation(len(language)), queries.frames.poses(queries.starts[[query]], fingers)
        picks = {
            "random": shuffled,
            "language alone": shuffled[np.argsort(-language[shuffled].round(4), kind="stable")],
        }
        for stage, cosines in (("pose alone", 0 * language), ("both, fused", language)):
            recall = Recall(pool, exact_index(pool, fingers), fingers, pool.searchable(fingers.any(1)), cosines, 100)
            picks[stage] = pool.episode_of_key[recall(pose).keys[0]]
        for stage, episodes in picks.items():
            found.setdefault(stage, []).extend((episode, pool.names[at]) for at in episodes[:TOP])
        found.setdefault("recall", []).extend((episode, pool.names[at]) for at in picks["both, fused"])
    for stage, mined in (("rank", ranked), ("re-rank", reranked), ("re-rank and the quality cut", default)):
        found[stage] = list(
            zip(mined.matches["anchor_episode"].to_pylist(), mined.matches["source"].to_pylist(), strict=True)
        )
    print("| stage | precision | matches |\n|---|--:|--:|")
    for stage, pairs in found.items():
        precision = np.mean([name.startswith(f"true/{skills[episode]}/") for episode, name in pairs])
        print(f"| {stage} | {precision:.2f} | {len(pairs)} |")

    for missing in SKILLS:  # Its decoys stay in the pool.
        for video in (folder / "humans/true" / missing).glob("*.mp4"):
            video.rename(video.with_suffix(".hidden"))
        lerobot_sieve.index(folder / "humans", folder / f"pool-{missing}")
        coverage = lerobot_sieve.mine(folder / "robot", folder / f"pool-{missing}").coverage.to_pylist()
        print(f"Without {missing}, uncovered: {[task['task'] for task in coverage if not task['covered']]}")
        for video in (folder / "humans/true" / missing).glob("*.hidden"):
            video.rename(video.with_suffix(".mp4"))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
