"""Coverage, the counts after each stage and the advice say what really became of each match."""

import json
import re
import shutil
from collections import Counter

import numpy as np
import pyarrow.parquet as pq
import pytest

import lerobot_sieve
from lerobot_sieve.demo.hands import Performance, perform, write_egodex_episode
from lerobot_sieve.mining.matches import hundredths

ROBOT_SKILLS = ["wipe", "pour", "pull", "drill"] * 2


def mine(hands, **settings):
    return lerobot_sieve.mine(hands / "robot", hands / "pool", **settings)


def queries_in(table):
    return {(row["anchor_episode"], row["anchor_frame"]) for row in table.to_pylist()}


def suggested(flag, mined):
    """The last value that the advice gives for a flag."""
    return float(re.findall(rf"--{flag}=([\d.e-]*\d)", " ".join(mined.advice))[-1])


def test_a_task_whose_matches_keep_removed_is_uncovered_everywhere(hands, tmp_path, cli):
    folder = tmp_path / "mined"
    _, said = cli("mine", f"--root={hands}/robot", f"--pool={hands}/pool", f"--output_dir={folder}", "--keep=1e-9")
    matched = queries_in(pq.read_table(folder / "matches.parquet"))
    uncapped = queries_in(mine(hands, keep=1).matches)
    matched_by_skill = Counter(ROBOT_SKILLS[episode] for episode, _ in matched)
    lost_by_skill = Counter(ROBOT_SKILLS[episode] for episode, _ in uncapped - matched)

    coverage = pq.read_table(folder / "coverage.parquet").to_pydict()
    assert coverage["matched"] == [matched_by_skill[skill] for skill in ROBOT_SKILLS[:4]]
    assert coverage["lost_to_keep"] == [lost_by_skill[skill] for skill in ROBOT_SKILLS[:4]]
    assert coverage["covered"] == [count >= 2 for count in coverage["matched"]]
    assert coverage["covered"].count(False) >= 3
    assert f"Uncovered tasks: {coverage['covered'].count(False)} of 4." in said
    assert mine(hands, keep=1e-9).coverage.to_pydict() == coverage

    stretches = pq.read_table(folder / "uncovered.parquet").to_pylist()
    rejected = pq.read_table(folder / "rejected.parquet").to_pylist()
    for episode, frame in uncapped - matched:
        assert any(s["anchor_episode"] == episode and s["first_frame"] <= frame <= s["last_frame"] for s in stretches)
        best = next(row for row in rejected if (row["anchor_episode"], row["anchor_frame"]) == (episode, frame))
        assert best["reason"] == "over_keep"


@pytest.mark.parametrize(("cut", "idle"), [(0, {"alike in motion", "alike in flow"}), (0.5, {"within --matches"})])
def test_each_stage_counts_only_what_it_removed(hands, tmp_path, cli, cut, idle):
    """With the cuts lifted, the 10 finalists of --matches=5 can be counted by their scores."""
    by_motion = mine(hands, rerank=False, min_quality=0, keep=1, matches=10).matches.to_pylist()
    by_flow = mine(hands, rerank=True, min_quality=0, keep=1, matches=36).matches.to_pylist()
    final_quality = {(row["anchor_episode"], row["anchor_frame"], row["source"]): row["quality"] for row in by_flow}
    alike = [(row["anchor_episode"], row["anchor_frame"], row["source"]) for row in by_motion if row["quality"] >= cut]
    agreeing = Counter(key[:2] for key in alike if final_quality[key] >= cut)

    folder = tmp_path / "mined"
    flags = ["--matches=5", f"--min_quality={cut}", "--keep=0.01", "--rerank=true"]
    _, said = cli("mine", f"--root={hands}/robot", f"--pool={hands}/pool", f"--output_dir={folder}", *flags)
    expected = {
        "queries": 24,
        "recalled": 24 * 36,
        "ranked": 24 * 10,
        "alike in motion": len(alike),
        "with readable video": len(alike),
        "alike in flow": agreeing.total(),
        "within --matches": sum(min(count, 5) for count in agreeing.values()),
        "within --keep": len(pq.read_table(folder / "matches.parquet")),
    }
    mined = mine(hands, rerank=True, matches=5, min_quality=cut, keep=0.01)
    assert mined.stage_counts == json.loads((folder / "recipe.json").read_text())["stage_counts"] == expected
    idle_stages = {stage.name for stage in mined.stages if not stage.removed}
    assert idle_stages == {"recalled", "with readable video", *idle}
    for before, stage in zip(mined.stages, mined.stages[1:], strict=False):
        assert stage.removed == before.left - stage.left
        assert f"{stage.left} {stage.name}" in said
        assert (f"({stage.removed} removed: {stage.why})" in said) == (stage.removed > 0)


def test_stages_that_did_not_run_are_not_counted(hands):
    assert list(mine(hands, rerank=False).stage_counts) == [
        "queries",
        "recalled",
        "ranked",
        "alike in motion",
        "within --keep",
    ]


def test_unreadable_video_is_not_blamed_on_flow(hands, tmp_path):
    humans = shutil.copytree(hands / "humans/true/pour", tmp_path / "humans")
    for video in humans.glob("*.mp4"):
        video.write_bytes(b"not a video")
    lerobot_sieve.index(humans, tmp_path / "pool")
    mined = lerobot_sieve.mine(hands / "robot", tmp_path / "pool", tmp_path / "mined", rerank=True)
    removed = {stage.name: stage.removed for stage in mined.stages}
    assert removed["with readable video"] == mined.stage_counts["alike in motion"] > 0
    assert removed["alike in flow"] == 0
    assert "unreadable_video" in mined.rejected["reason"].to_pylist()
    assert any("videos that cannot be read" in paragraph for paragraph in mined.advice)


def test_the_rejected_are_the_best_three_of_each_unmatched_query(hands):
    mined = mine(hands, rerank=False)
    everything = mine(hands, rerank=False, min_quality=0, keep=1).matches
    unmatched = queries_in(everything) - queries_in(mined.matches)
    assert queries_in(mined.rejected) == unmatched != set()
    for query in unmatched:
        expected, found = (
            [row["quality"] for row in table.to_pylist() if (row["anchor_episode"], row["anchor_frame"]) == query]
            for table in (everything, mined.rejected)
        )
        assert found == sorted(expected, reverse=True)[:3]
    assert set(mined.rejected["reason"].to_pylist()) == {"unlike_motion"}


def test_the_suggested_keep_has_room_for_every_query(hands):
    capped = mine(hands, keep=1e-9)
    assert sum(capped.coverage["lost_to_keep"].to_pylist()) > 0
    followed = mine(hands, keep=suggested("keep", capped))
    assert sum(followed.coverage["lost_to_keep"].to_pylist()) == 0
    assert len(followed.windows) < len(mine(hands, keep=1).windows)


def test_the_suggested_quality_admits_as_many_as_it_says(hands):
    strict = mine(hands, rerank=False, min_quality=1, keep=1)
    promised = int(re.search(r"admits one for (\d+)", strict.advice[0])[1])
    followed = mine(hands, rerank=False, min_quality=suggested("min_quality", strict), keep=1)
    assert len(queries_in(followed.matches)) == promised >= 12


def test_with_every_query_matched_there_is_no_advice(hands):
    mined = mine(hands, rerank=False, min_quality=0, keep=1)
    assert mined.advice == [] and len(mined.rejected) == 0


def test_a_pool_without_the_same_hands_is_named_as_the_cause(hands, tmp_path):
    left_handed = perform(Performance("", "wipe"), 30, np.random.default_rng(0))[:, ::-1] * [-1, 1, 1]
    write_egodex_episode(tmp_path / "robot/0", left_handed, "wipe", None)
    mined = lerobot_sieve.mine(tmp_path / "robot", hands / "pool", tmp_path / "mined")
    assert mined.stage_counts["recalled"] == len(mined.rejected) == 0
    assert len(mined.advice) == 1 and "For 3 of 3 queries, the pool has no window" in mined.advice[0]


@pytest.mark.parametrize(("score", "shown"), [(0.4999, 49), (0.5, 50), (1, 100)])
def test_a_score_under_the_cut_is_never_shown_as_meeting_it(score, shown):
    assert hundredths(np.array([score])).tolist() == [shown]
