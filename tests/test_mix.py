"""The arithmetic of clips and weights, and what a written mix holds."""

import io
import json
import math
import shutil

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image

import lerobot_sieve
from lerobot_sieve.demo.hands import CAMERA
from lerobot_sieve.hands.corpora import open_corpus
from lerobot_sieve.hands.shared_values import shared_state
from lerobot_sieve.hands.tracks import tracks_of
from lerobot_sieve.mining.pool.files import read_location
from lerobot_sieve.mixing.clips import draw_weights, frame_quality, merged_clips
from tests.support import painted


def columns(root):
    rows = painted.all_rows(root)
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}


def episodes(root):
    return pq.read_table(painted.episode_table(root)).to_pylist()


def test_windows_merge_into_clips_that_hold_a_chunk_of_usable_frames():
    is_usable = np.ones(100, bool)
    is_usable[[60, 65]] = False
    starts = np.array([0, 5, 30, 52, 61, 95])
    assert merged_clips(starts, starts + 10, is_usable, 12).tolist() == [
        [0, 17],
        [30, 42],
        [48, 60],
        [66, 78],
        [88, 100],
    ]
    assert frame_quality(np.array([0, 2]), np.array([3, 4]), np.array([0.5, 1]), np.array([0, 5])).tolist() == [
        0.5,
        0.5,
        1,
        1,
        0.5,
    ]


def test_weights_by_hand():
    weights = draw_weights(np.array([1, 1, 0.5, 1, 1]), np.arange(5) > 1, np.array([2, 1, 3, 2, 1]), 2, 0.6, 100)
    assert weights / 5 == pytest.approx([0.2, 0.2, 0.2, 0.4, 0])


def test_the_default_layout_has_no_placeholder_that_a_trainer_would_see(hands):
    rows = columns(hands / "mix")
    features = json.loads((hands / "mix/meta/info.json").read_text())["features"]
    assert {name for name in features if name.startswith(("action", "observation"))} == {
        "action",
        "observation.state",
        CAMERA,
    }
    assert (rows["action"].shape[1], rows["observation.state"].shape[1]) == (42, 48)
    assert (np.abs(rows["observation.state"]) > 0).all()
    continues = np.flatnonzero(np.diff(rows["episode_index"]) == 0)
    np.testing.assert_array_equal(rows["action"][continues, 12:], rows["observation.state"][continues + 1, :30])
    own = rows["sieve.robot_action"][~rows["sieve.is_human"]]
    assert sorted(own.tolist()) == sorted(columns(hands / "robot")["action"].tolist())
    assert "lerobot loads" in lerobot_sieve.verify(hands / "mix")


def test_weights_give_humans_their_share_and_no_chunk_runs_off_a_clip(hands):
    rows = columns(hands / "mix")
    weights = rows["sieve.weight"]
    is_human = rows["sieve.is_human"]
    assert weights[is_human].sum() / weights.sum() == pytest.approx(0.5)
    frames_left = np.bincount(rows["episode_index"])[rows["episode_index"]] - rows["frame_index"]
    assert ((weights > 0) == (~is_human | (frames_left >= 10))).all()
    drawn = is_human & (weights > 0)
    assert np.corrcoef(weights[drawn], rows["sieve.quality"][drawn])[0, 1] > 0.999


def test_a_clip_shows_the_frames_and_hands_of_its_recorded_origin(hands):
    rows = columns(hands / "mix")
    pictures = painted.all_pictures(hands / "mix", CAMERA)
    clip = next(
        episode
        for episode in episodes(hands / "mix")
        if episode["sieve.source"] and episode["sieve.source_first_frame"] % 3 == 0
    )
    recording = next(open_corpus(read_location(hands / "mined")).read([clip["sieve.source"]]))
    first = clip["dataset_from_index"]
    last = clip["dataset_to_index"] - 1
    state = shared_state(tracks_of(recording, 30, smooth=False), np.ones((2, 5), bool))[
        clip["sieve.source_first_frame"]
    ]
    np.testing.assert_allclose(rows["observation.state"][first], state, atol=1e-3)
    filmed = np.array(
        [
            frame.to_ndarray(format="rgb24")
            for frame in painted.av.open(f"{hands}/humans/{clip['sieve.source']}.mp4").decode()
        ],
        float,
    )
    for row, frame in ((first, clip["sieve.source_first_frame"]), (last, clip["sieve.source_last_frame"])):
        assert np.abs(filmed - pictures[row]).mean((1, 2, 3)).argmin() == frame


@pytest.mark.parametrize("split", [0.05, 0.3])
def test_an_evaluation_split_has_robots_and_leaves_both_kinds_to_train_on(hands, split):
    by_task = {}
    for episode in episodes(hands / "mix"):
        by_task.setdefault(episode["tasks"][0], []).append(bool(episode["sieve.source"]))
    for kinds in by_task.values():
        held = math.ceil(len(kinds) * split)
        assert not all(kinds[-held:]) and set(kinds[:-held]) == set(kinds)


@pytest.fixture
def robot_with_more(hands, tmp_path):
    """With a second camera, kept as images, and columns that no human has."""
    root = shutil.copytree(hands / "robot", tmp_path / "robot")
    png = io.BytesIO()
    Image.new("RGB", (16, 16), (200, 200, 200)).save(png, "PNG")
    added = {
        "observation.images.wrist": {"bytes": png.getvalue(), "path": ""},
        "observation.effort": 5.0,
        "note": "fine",
        "annotation.human.validity": 1,
    }

    def add(table):
        more = {name: pa.array([value] * len(table)) for name, value in added.items()}
        more["annotation.human.task_description"] = table["task_index"]
        return pa.table(dict(zip(table.column_names, table.columns, strict=True)) | more)

    for path in root.glob("data/*/*.parquet"):
        painted.edit_table(path, add)
    return root


@pytest.mark.parametrize("format", ["v3.0", "v2.1"])
def test_the_joined_layout_masks_its_placeholders_and_statistics_skip_them(hands, robot_with_more, tmp_path, format):
    root = lerobot_sieve.mix(robot_with_more, hands / "mined", tmp_path / "mix", layout="joined", format=format).folder
    rows = columns(root)
    stats = json.loads((root / "meta/stats.json").read_text())
    is_human = rows["sieve.is_human"]
    robot_action = columns(robot_with_more)["action"]
    assert (rows["sieve.action_mask"] == (~is_human[:, None] | (np.arange(46) < 42))).all()
    assert (rows["sieve.camera_mask"] == np.c_[np.ones_like(is_human), ~is_human]).all()
    assert stats["action"]["q01"][42:] == pytest.approx(np.quantile(robot_action, 0.01, axis=0))
    assert stats["action"]["mean"] == pytest.approx([*rows["action"][:, :42].mean(0), *robot_action.mean(0)], abs=1e-6)
    assert stats["sieve.robot.observation.effort"]["min"] == [5]
    assert np.ravel(stats["observation.images.wrist"]["min"]) == pytest.approx(200 / 255)
    assert (rows["annotation.human.task_description"] == rows["task_index"]).all() and (
        rows["annotation.human.validity"] == 1
    ).all()
    assert json.loads((root / "meta/modality.json").read_text())["action"]["right_fingertips"] == {
        "start": 27,
        "end": 42,
    }
    assert "is sound" in lerobot_sieve.verify(root)
    if format == "v2.1":
        each = [record["stats"]["action"] for record in painted.read_lines(root / "meta/episodes_stats.jsonl")]
        assert np.average([s["mean"] for s in each], 0, [s["count"][0] for s in each]) == pytest.approx(
            stats["action"]["mean"]
        )


@pytest.mark.parametrize("dtype", [np.uint16, np.float32])
def test_filler_for_a_depth_image_has_its_one_channel_and_its_type(hands, tmp_path, dtype):
    from lerobot.datasets.lerobot_dataset import LeRobotDataset

    robot = shutil.copytree(hands / "robot", tmp_path / "robot")
    tiff = io.BytesIO()
    Image.fromarray(np.full((12, 16), 700, dtype)).save(tiff, "TIFF")
    for path in robot.glob("data/*/*.parquet"):
        image = {"bytes": tiff.getvalue(), "path": ""}
        painted.edit_table(
            path, lambda t, image=image: t.append_column("observation.depth", pa.array([image] * len(t)))
        )
    dataset = LeRobotDataset("local/mix", root=lerobot_sieve.mix(robot, hands / "mined", tmp_path / "mix").folder)
    is_human = columns(dataset.root)["sieve.is_human"]
    of_robot, of_human = (dataset[int(row)]["observation.depth"] for row in (is_human.argmin(), is_human.argmax()))
    assert (of_human.shape, of_human.dtype, of_human.max()) == (of_robot.shape, of_robot.dtype, 0)
    assert (of_robot.shape, of_robot.min()) == ((1, 12, 16), 700)
    assert dataset.features["observation.depth"]["shape"] == (12, 16, 1)
    assert dataset.meta.stats["observation.depth"]["mean"].tolist() == [[[700]]]


def test_another_corpus_is_not_taken_for_the_one_that_was_mined(hands, tmp_path):
    with pytest.raises(lerobot_sieve.SieveError, match="--human_root"):
        lerobot_sieve.mix(hands / "robot", hands / "mined", tmp_path / "mix", human_root=hands / "humans/true")
    with pytest.raises(lerobot_sieve.SieveError, match="This is a mix"):
        lerobot_sieve.select(hands / "mix")
