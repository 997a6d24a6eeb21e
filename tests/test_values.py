"""A subset's values are the source's, and nothing in it describes the wrong episode."""

import json
import shlex

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from lerobot.datasets import scores
from lerobot.datasets.lerobot_dataset import LeRobotDataset

import lerobot_sieve
from lerobot_sieve.dataset.reading.inspection import whole_episodes
from lerobot_sieve.dataset.reading.opening import open_dataset
from lerobot_sieve.dataset.takes import Take
from lerobot_sieve.dataset.writing.subset import write_subset
from tests.support import painted
from tests.support.painted import CAMERA, FPS, LENGTHS, MeanColours, edit_json, edit_table, set_column, v2_rows

NANOSECONDS = 1700000000123456789


def subset(root, out, episodes=(1, 2, 5), **settings):
    return lerobot_sieve.select(root, 1, method="random", episodes=list(episodes)).write(out, **settings)


def add_column(root, name, values_of, episodes=range(6)):
    for episode in episodes:
        column = values_of(episode, LENGTHS[episode])
        edit_table(v2_rows(root, episode), lambda table, column=column: table.append_column(name, column))


UNUSUAL = {
    "stamp_ns": lambda e, n: pa.array([NANOSECONDS + e] * (n - 1) + [None if e == 2 else 0]),
    "stamps_ns": lambda e, n: pa.array([[NANOSECONDS, None if e == 2 else 1]] * n),
    "counter": lambda e, n: pa.array([2**63 - 1] * n, pa.uint64()),
    "touching": lambda e, n: pa.array([True, None] + [False] * (n - 2)),
    "weight": lambda e, n: pa.array([None, 0.5] + [0.25] * (n - 2), pa.float32()),
    "rating": lambda e, n: pa.array([None if e == 1 else 4] * n),
    "annotation.box": lambda e, n: pa.array([b"\x80\x04ab", None] + [b""] * (n - 2)),
    "remark": lambda e, n: pa.array([None] + ["é"] * (n - 1)).dictionary_encode(),
    "annotation.success": lambda e, n: pa.array(np.arange(n) % 2),
    "annotation.grade": lambda e, n: pa.array([2] * n),
}


@pytest.mark.parametrize("format", ["v3.0", "v2.1"])
def test_unusual_values_are_unchanged_while_pointers_follow_the_task_list(v2, tmp_path, format):
    for episode in range(6):
        set_column(v2_rows(v2, episode), "task_index", lambda values: np.add(values, 1))
    tasks = [{"task_index": number + 1, "task": task} for number, task in enumerate(painted.TASKS)]
    painted.write_lines(v2 / "meta/tasks.jsonl", tasks)
    for name, values_of in UNUSUAL.items():
        add_column(v2, name, values_of)
    add_column(v2, "annotation.human.action.task_description", lambda e, n: pa.array([e % 2 + 1] * n))

    rows = painted.all_rows(subset(v2, tmp_path / "out", format=format))
    originals = [row for row in painted.all_rows(v2) if row["episode_index"] in (1, 2, 5)]
    for name in UNUSUAL:
        assert [row[name] for row in rows] == [row[name] for row in originals], name
    assert all(row["annotation.human.action.task_description"] == row["task_index"] for row in rows)
    assert json.loads((tmp_path / "out/meta/stats.json").read_text())["rating"]["mean"] == [4]


def test_lerobot_loads_nulls_and_everything_beside_bytes(v2, tmp_path):
    for name in ("stamp_ns", "touching", "rating", "remark", "annotation.box"):
        add_column(v2, name, UNUSUAL[name])
    assert "lerobot loads its frames once annotation.box is taken out" in lerobot_sieve.verify(
        subset(v2, tmp_path / "out")
    )


def test_files_keyed_by_episode_are_left_out_and_all_named(v2, tmp_path, capsys):
    left_out = {
        "meta/lerobot_annotations.json": json.dumps({"episodes": {"3": {"label": "of 3"}}}),
        "meta/success.csv": "id,success\n0,1\n",
        "meta/good.json": "[0, 3, 5]",
        "meta/camera_offsets.json": json.dumps({"0": 0.1, "1": 0.2}),
        "meta/calibration.yaml": "lag: [1, 2, 3, 4, 5, 6]",
        "meta/camera_000003.json": "{}",
        "data/chunk-000/notes.txt": "the third is bad",
        "videos/side/chunk-000/file-000.mp4": "",
        "bad.txt": "3\n4\n",
        "README.md": "Six episodes.",
    }
    carried = {"LICENSE": "MIT", "meta/calibration.json": '{"elbow": {"offset": -3}}', "robot.urdf": "<robot/>"}
    for name, text in (left_out | carried).items():
        (v2 / name).parent.mkdir(parents=True, exist_ok=True)
        (v2 / name).write_text(text)
    edit_json(v2 / "meta/info.json", lambda info: info.update(discarded=[4]))
    out, said = subset(v2, tmp_path / "out"), capsys.readouterr().err
    assert all(name in said and not (out / name).exists() for name in left_out)
    assert {name: (out / name).read_text() for name in carried} == carried
    assert "meta/info.json: discarded" in said


def test_lerobots_scores_are_filtered_and_renumbered(v3, tmp_path, capsys):
    def score(episode):
        frames = np.arange(0, LENGTHS[episode], 2)
        return frames, {"progress": episode + frames / 100}

    scores.add_scores(LeRobotDataset("me/towels", root=v3), "progress", score, info={"by": "me"}, episodes=[0, 2, 4, 5])
    stale = pq.read_table(v3 / "scores/progress.parquet")
    pq.write_table(stale.set_column(0, "index", pa.array(np.add(stale["index"], 1))), v3 / "scores/stale.parquet")

    kept = LeRobotDataset("me/subset", root=subset(v3, tmp_path / "out", repo_id="me/subset"))
    assert scores.list_scores(kept) == ["progress"] and "scores/stale.parquet" in capsys.readouterr().err
    assert scores.load_scores_info(kept, "progress") == {"by": "me"}
    assert set(scores.load_scores(kept, "progress")["episode_index"]) == {1, 2}
    for new, old in ((1, 2), (2, 5)):
        values = scores.load_episode_scores(kept, "progress", new)["progress"]
        np.testing.assert_allclose(values[::2], score(old)[1]["progress"], atol=1e-6)
    scores.merge_scores(kept, ["progress"], name="again")


@pytest.mark.parametrize("declared_in", ["info.json", "splits.json"])
def test_a_declared_test_split_is_kept_whole_and_does_not_compete(v3, tmp_path, cli, declared_in):
    alone = lerobot_sieve.select(v3, 0.5, encoder=MeanColours(), episodes=[0, 1, 2, 3]).episodes
    if declared_in == "info.json":
        edit_json(v3 / "meta/info.json", lambda info: info.update(splits={"train": "0:4", "test": "4:6"}))
    else:
        (v3 / "meta/splits.json").write_text(json.dumps({"train": [0, 1, 2, 3], "test": [4, 5]}))
    selection = lerobot_sieve.select(v3, 0.5, encoder=MeanColours())
    assert selection.episodes == [*alone, 4, 5]
    assert selection.with_budget(keep_episodes=1).episodes[1:] == [4, 5]
    assert selection.table["reason"].to_pylist()[4:] == ["kept with the whole test split"] * 2

    out = selection.write(tmp_path / "out")
    assert painted.contents(out) == painted.expected_contents(selection.episodes)
    assert "is sound" in lerobot_sieve.verify(out)
    splits = json.loads((out / "meta" / declared_in).read_text())
    expected = {"train": "0:2", "test": "2:4"} if declared_in == "info.json" else {"train": [0, 1], "test": [2, 3]}
    assert splits.get("splits", splits) == expected
    _, said = cli("select", f"--root={v3}", "--method=random", "--keep=0.5", f"--new_root={tmp_path}/again")
    assert "--dataset.episodes=[0,1]" in shlex.split(said.partition("Train on it:\n")[2].splitlines()[0])


def test_a_dataset_that_is_all_one_validation_split_competes_as_usual(v2, tmp_path):
    edit_json(v2 / "meta/info.json", lambda info: info.update(splits={"validation": "0:6"}))
    out = lerobot_sieve.select(v2, 0.5, method="random").write(tmp_path / "out")
    assert json.loads((out / "meta/info.json").read_text())["splits"] == {"validation": "0:3"}


def test_language_columns_that_only_some_files_fill(v2, tmp_path):
    plan = {"role": "assistant", "content": "fold", "style": "subtask", "timestamp": 1.5, "camera": None}
    speech = {"role": "assistant", "content": None, "tool_calls": [{"function": {"name": "say"}}]}
    add_column(v2, "language_persistent", lambda e, n: pa.array([[plan] if e == 2 else []] * n), [1, 2])
    add_column(v2, "language_events", lambda e, n: pa.array([[speech] if e == 5 else None] * n), [2, 5])
    edit_table(v2_rows(v2, 2), lambda table: table.slice(10))
    dataset = LeRobotDataset("local/dataset", root=subset(v2, tmp_path / "out"))
    first, second, third = (dataset[episode["dataset_from_index"]] for episode in dataset.meta.episodes)
    assert first["language_persistent"] == first["language_events"] == third["language_persistent"] == []
    assert second["language_persistent"] == [plan | {"timestamp": 1.5 - 10 / FPS, "tool_calls": None}]
    assert third["language_events"][0]["tool_calls"] == speech["tool_calls"]


def test_a_matrix_has_statistics_for_its_last_axis_alone(v2, tmp_path):
    touch = np.random.default_rng(0).random((6, 12, 16), np.float32)
    add_column(v2, "observation.touch", lambda e, n: pa.array([touch[e].tolist()] * n))
    stats = json.loads((subset(v2, tmp_path / "out", [3]) / "meta/stats.json").read_text())["observation.touch"]
    assert stats["mean"] == pytest.approx(touch[3].mean(0)) and stats["count"] == [LENGTHS[3]]


@pytest.mark.parametrize("source", ["v2", "v3"])
def test_cameras_have_true_quantiles(request, tmp_path, source):
    out = subset(request.getfixturevalue(source), tmp_path / "out")
    stats, pixels = json.loads((out / "meta/stats.json").read_text())[CAMERA], np.array(painted.all_pictures(out)) / 255
    for name, share in {"q01": 0.01, "q50": 0.5, "q99": 0.99}.items():
        assert np.ravel(stats[name]) == pytest.approx(np.quantile(pixels, share, axis=(0, 1, 2)), abs=0.03)


def test_the_baselines_do_not_write_an_action_that_is_not_a_number(v2):
    set_column(v2_rows(v2, 3), "action", lambda values: [[None, 0.0, 0.0], *values[1:]])
    with pytest.raises(lerobot_sieve.SieveError, match="action has NaN or infinity in episode 3"):
        lerobot_sieve.select(v2, method="shortest")


def test_stored_camera_statistics_that_cannot_be_true_are_measured_again(v3, tmp_path):
    set_column(painted.episode_table(v3), f"stats/{CAMERA}/std", lambda values: np.zeros_like(values).tolist())
    out = subset(v3, tmp_path / "out")
    stated = json.loads((out / "meta/stats.json").read_text())[CAMERA]["std"]
    assert np.ravel(stated) == pytest.approx(np.std(painted.all_pictures(out), (0, 1, 2)) / 255, abs=0.03)


def test_a_take_keeps_only_its_stretches_of_rows_frames_and_scores(v3, tmp_path):
    def score(episode):
        return np.arange(LENGTHS[episode]), {"frame": np.arange(LENGTHS[episode])}

    scores.add_scores(LeRobotDataset("me/towels", root=v3), "frame", score, info={})
    source = whole_episodes(open_dataset(v3), skip_broken=False, cache_dir=None)
    takes = [Take(source.episodes[1], (range(3, 9), range(20, 25))), Take.whole(source.episodes[2])]
    (tmp_path / "out").mkdir()
    write_subset(tmp_path / "out", source, takes, "v3.0", "me/out")

    kept = [*range(3, 9), *range(20, 25)]
    first, second = painted.expected_contents([1]), painted.expected_contents([2])
    assert painted.contents(tmp_path / "out") == [first[frame] for frame in kept] + second
    scored = scores.load_scores(LeRobotDataset("me/out", root=tmp_path / "out"), "frame")
    assert list(scored["frame"]) == [*kept, *range(LENGTHS[2])]
    assert "is sound" in lerobot_sieve.verify(tmp_path / "out")
