"""Several sources are judged together: what appears twice, what only looks new, and what each adds."""

import json

import datasets
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import lerobot_sieve
from lerobot_sieve import SieveError
from lerobot_sieve.dataset.features import Channel
from lerobot_sieve.dataset.joining.units import difference, scale_of
from lerobot_sieve.dataset.reading.inspect_rows import inspect_rows
from lerobot_sieve.dataset.reading.motion import Motion, read_motion
from lerobot_sieve.dataset.reading.opening import open_dataset
from lerobot_sieve.demo.arm import write_arm_dataset
from lerobot_sieve.selection.sources.gains import gains_table
from tests.support import arms, painted, sittings
from tests.support.painted import MeanColours

DECIDED = ["kept", "rank", "kept_frames", "cuts", "verdict", "fault", "fault_frames"]


def gains_of(selection):
    header, *rows = gains_table(selection)
    return {row[0]: dict(zip(header[1:], map(int, row[1:]), strict=True)) for row in rows}


def in_three_versions(whole, folder, bounds):
    first, second, last = bounds
    return [
        sittings.piece_of(whole, folder / "a", range(first), "v2.0"),
        sittings.piece_of(whole, folder / "b", range(first, second)),
        lerobot_sieve.select(whole, 1, method="random", episodes=range(second, last)).write(folder / "c"),
    ]


@pytest.mark.parametrize("keep", ["auto", 0.5])
def test_the_pieces_of_a_real_recording_get_the_verdicts_and_picks_of_the_whole(real_data, tmp_path, keep):
    whole = real_data / "cr5-banana-v21"
    sources = in_three_versions(whole, tmp_path, (20, 54, 81))
    of_pieces, of_whole = (lerobot_sieve.select(one, keep, encoder=MeanColours()) for one in (sources, whole))
    assert of_pieces.table.select(DECIDED) == of_whole.table.select(DECIDED)
    assert {"b:4", "b:30", "c:25"}.isdisjoint(of_pieces.episodes)


@pytest.mark.parametrize("seed", range(3))
def test_it_changes_nothing_where_a_recording_is_cut(tmp_path, seed):
    (tmp_path / "arm").mkdir()
    write_arm_dataset(tmp_path / "arm")
    whole = lerobot_sieve.select(tmp_path / "arm", 1, method="random").write(tmp_path / "whole", "v2.1")
    cuts = sorted(np.random.default_rng(seed).choice(range(4, 33, 4), 2, replace=False).tolist())
    sources = in_three_versions(whole, tmp_path, (*cuts, 36))
    of_pieces, of_whole = (lerobot_sieve.select(one, 0.5, encoder=MeanColours()) for one in (sources, whole))
    assert of_pieces.table.select(DECIDED) == of_whole.table.select(DECIDED)


@pytest.mark.parametrize("method", ["sieve", "random"])
def test_an_episode_in_two_sources_is_kept_once_whatever_the_budget(v2, tmp_path, method):
    again = sittings.film_again(sittings.piece_of(v2, tmp_path / "again", [4, 1, 5]), codec="vp9")
    first = sittings.piece_of(v2, tmp_path / "first", range(5))
    sittings.reorder(again, "action", [2, 1, 0])
    painted.write_lines(again / "meta/tasks.jsonl", [{"task_index": at, "task": f"reworded {at}"} for at in (0, 1)])
    selection = lerobot_sieve.select([first, again], 1, method=method, encoder=MeanColours())
    assert selection.episodes_by_source == {"first": [0, 1, 2, 3, 4], "again": [2]}
    row = selection.table.to_pylist()[5]
    assert (row["reason"], row["copy_of_source"], row["copy_of"]) == ("the same recording as first:4", "first", 4)
    with pytest.raises(SieveError, match="again:0 is the same recording as first:4"):
        lerobot_sieve.select([first, again], method="random", include_episodes=["again:0"])


def test_a_trimmed_subset_repeats_its_source(waits, tmp_path):
    subset = lerobot_sieve.select(waits, 1, method="random", trim=True).write(tmp_path / "subset")
    assert len(painted.all_rows(subset)) < len(painted.all_rows(waits))
    kept = lerobot_sieve.select([subset, waits], 1, method="random").episodes_by_source
    assert kept == {"subset": [1], "waits": [0, 2, 3, 4, 5]}  # The longer stays, and episode 1 had no wait.


def test_one_motion_in_two_scenes_is_two_episodes(v2, tmp_path):
    elsewhere = sittings.film_again(sittings.piece_of(v2, tmp_path / "elsewhere", [1]), lambda picture: 255 - picture)
    assert "elsewhere:0" in lerobot_sieve.select([v2, elsewhere], 1, method="random").episodes


def test_a_test_episode_is_not_trained_on_by_way_of_another_source(v2, tmp_path):
    tested = sittings.piece_of(v2, tmp_path / "tested", [0, 1])
    sittings.edit_info(tested, splits={"train": "0:1", "test": "1:2"})
    selection = lerobot_sieve.select([v2, tested], 1, method="random")
    assert selection.episodes_by_source == {"towels": [0, 2, 3, 4, 5], "tested": [1]}


def test_real_episodes_that_were_trimmed_and_encoded_again_are_kept_once(real_data, tmp_path):
    first = sittings.piece_of(real_data / "cr5-banana-v21", tmp_path / "first", range(8))
    trimmed = lerobot_sieve.select(first, 0.5, method="random", trim=True).write(tmp_path / "trimmed", "v2.1")
    sittings.film_again(trimmed, codec="mpeg4")
    assert len(lerobot_sieve.select([trimmed, first], 1, method="random").episodes) == 8


def new_background(picture):
    """The far wall is another, and the light is an evening's."""
    changed = sittings.evening(picture)
    changed[:50] = np.tile(np.uint8([[30, 160, 90]] * 8 + [[200, 220, 60]] * 8), (picture.shape[1] // 16, 1))
    return changed


def test_a_real_sitting_s_light_and_background_are_neither_faults_nor_novelty(real_data, tmp_path):
    whole = real_data / "cr5-banana-v21"
    first = sittings.piece_of(whole, tmp_path / "first", range(40))
    outcomes = []
    for name in ("same", "changed"):
        today = sittings.piece_of(whole, tmp_path / name / "today", range(51, 63))
        if name == "changed":
            sittings.film_again(today, new_background)
        selection = lerobot_sieve.select([first, today], 0.25, encoder=MeanColours())
        outcomes.append(gains_of(selection)["today"])
    same, changed = outcomes
    assert changed["faulty"] == same["faulty"] == 0
    assert changed["new"] <= same["new"] + 1 and changed["kept"] <= same["kept"] + 1


def sitting(rng, starts, task="fetch", styles=()):
    episodes = [arms.episode(rng, start, *styles[at : at + 1]) for at, start in enumerate(starts)]
    return arms.as_dataset(episodes, [task] * len(episodes))


def test_the_summary_says_what_each_source_adds():
    rng = np.random.default_rng(0)
    starts = rng.uniform(0, 1, (30, 2))
    sources = [
        sitting(rng, starts),
        sitting(rng, starts[:3], styles=["good", "good", "abandoned"]),
        sitting(rng, rng.uniform(0, 1, (14, 2)) + [-3, 1]),
        sitting(rng, rng.uniform(0, 1, (9, 2)), task="stack"),
    ]
    selection = lerobot_sieve.select(sources, fps=10)
    _, repeats, elsewhere, other_task = gains_of(selection).values()
    assert (repeats["repeated"], repeats["faulty"], repeats["new"]) == (2, 1, 0)
    assert (elsewhere["new"], elsewhere["own tasks"]) == (14, 0)
    assert (other_task["new"], other_task["own tasks"]) == (9, 1)
    assert "dataset-3" in selection._repr_html_()


def motion_of(values):
    channels = [Channel("observation.state", position) for position in range(values.shape[1])]
    return Motion(np.float32(values), np.array([0, len(values)]), channels, np.zeros(len(channels), bool))


def unit_difference(ours, theirs):
    return difference(scale_of(motion_of(ours)), scale_of(motion_of(theirs)), motion_of(ours))


@pytest.mark.parametrize(
    "name", ["cr5-banana-v21", "piper-grape-v30-novideo", "g1-inspire-v21", "so-arm-v30-novideo", "cloth-two-arms-v21"]
)
def test_real_sittings_agree_in_their_units_until_those_are_changed(real_data, name):
    _, motion = read_motion(inspect_rows(open_dataset(real_data / name)))
    rng = np.random.default_rng(0)
    for _ in range(100):
        starts = rng.integers(len(motion.starts) - 10, size=2)
        ours, theirs = (motion.of_episodes(np.arange(start, start + rng.integers(1, 11))) for start in starts)
        assert difference(scale_of(ours), scale_of(theirs), ours) is None
        for factor in (57.3, 1e-3, 11.4):
            converted = Motion(ours.values * factor, ours.starts, ours.channels, ours.is_action)
            assert difference(scale_of(converted), scale_of(theirs), ours) is not None


def test_degrees_are_told_from_lerobot_s_scale_of_100():
    rng = np.random.default_rng(0)
    ticks = np.round(600 * np.sin(np.linspace(0, 9, 900)[:, None] + rng.uniform(0, 6, 5)))
    on_a_scale = ticks * 200 / np.array([2700, 2350, 2210, 2320, 4095])
    assert unit_difference(ticks * 360 / 4095, on_a_scale) == "degrees, not -100 to 100"
    assert unit_difference(ticks * 360 / 4095, ticks[::-1] * 360 / 4096 + 3) is None
    assert unit_difference(on_a_scale, on_a_scale * 1.03) is None


def test_a_joint_that_one_sitting_leaves_unused_has_the_same_units():
    rng = np.random.default_rng(0)
    used = np.sin(np.linspace(0, 9, 900)[:, None] + rng.uniform(0, 6, 5))
    unused = used.copy()
    unused[:, 2] = rng.integers(-2, 3, 900) * 1e-3
    assert unit_difference(used, unused) is None


def test_scores_are_joined_where_every_source_has_them(v3, tmp_path, capsys):
    pieces = [
        lerobot_sieve.select(v3, 1, method="random", episodes=own).write(tmp_path / own) for own in ("0-1", "2-5")
    ]
    for root in pieces:
        rows = pq.read_table(root / "data")
        table = rows.select(["index", "episode_index", "frame_index"])
        table = table.append_column("x", pa.array([action[0] for action in rows["action"].to_pylist()]))
        (root / "scores").mkdir()
        identity = json.dumps({"repo_id": root.name, "total_frames": len(table)})
        pq.write_table(table.replace_schema_metadata({"lerobot.scores.dataset": identity}), root / "scores/x.parquet")
    out = lerobot_sieve.select(pieces, 1, method="random", exclude_episodes=["2-5:1"]).write(tmp_path / "out")
    scores = pq.read_table(out / "scores/x.parquet").to_pylist()
    keys = ("index", "episode_index", "frame_index")
    assert scores == [{key: row[key] for key in keys} | {"x": row["action"][0]} for row in painted.all_rows(out)]
    (pieces[0] / "scores/x.parquet").unlink()
    assert not (lerobot_sieve.select(pieces, 1, method="random").write(tmp_path / "partly") / "scores").exists()
    assert "Leaving out scores/x.parquet: it is not in 0-1" in capsys.readouterr().err


def test_a_datasets_dataset_comes_back_filtered():
    rng = np.random.default_rng(0)
    episodes = [
        arms.episode(rng, start, "abandoned" if at == 3 else "good") for at, start in enumerate(rng.random((12, 2)))
    ]
    waiting = [
        np.concatenate([[one[0]] * (5 + 3 * at), one, [one[-1]] * (15 + 3 * at)]) for at, one in enumerate(episodes)
    ]
    frames = np.concatenate([np.arange(len(one)) for one in waiting])
    is_last = np.append(frames[1:] == 0, True)
    source = arms.as_dataset(waiting, ["fetch"] * 12).add_column("frame_index", frames).add_column("is_last", is_last)
    shuffled = source.shuffle(seed=0).with_format("numpy")

    selection = lerobot_sieve.select(shuffled, fps=10)
    kept = selection.to_dataset()
    assert isinstance(kept, datasets.Dataset) and kept.features == source.features and kept.format["type"] == "numpy"
    rows = [row for row in selection.table.to_pylist() if row["kept"]]
    assert len(rows) == 11 and all(row["kept_frames"][0][0] > 0 for row in rows)
    places = [(row["source_episode_index"], frame) for row in rows for frame in range(*row["kept_frames"][0])]
    table = kept[:]
    assert list(zip(table["episode_index"], table["frame_index"], strict=True)) == places
    np.testing.assert_array_equal(table["observation.state"], np.float32([waiting[e][f, :5] for e, f in places]))
    np.testing.assert_array_equal(table["is_last"], np.append(np.diff(table["episode_index"]) > 0, True))


def test_several_come_back_by_name_and_a_folder_cannot(v2):
    rng = np.random.default_rng(0)
    sources = [sitting(rng, rng.random((3, 2))) for _ in range(2)]
    kept = lerobot_sieve.select(
        sources, 1, method="random", fps=10, exclude_episodes=["dataset", "dataset-2:1"]
    ).to_dataset()
    assert {name: set(rows["episode_index"]) for name, rows in kept.items()} == {"dataset": set(), "dataset-2": {0, 2}}
    with pytest.raises(SieveError, match="towels is no datasets"):
        lerobot_sieve.select(v2, method="random").to_dataset()
