"""lerobot's own tools, on what we write."""

import json
import shutil
import sys

import av
import numpy as np
import pytest
import torch
from lerobot.configs.video import RGBEncoderConfig
from lerobot.datasets import dataset_tools
from lerobot.datasets.lerobot_dataset import LeRobotDataset
from lerobot.datasets.streaming_dataset import StreamingLeRobotDataset

import lerobot_sieve
from lerobot_sieve.demo import hands as drawn
from tests.support import filmed, painted
from tests.support.painted import CAMERA, FPS, LENGTHS
from tests.support.training import TINY_ACT

ADDED_ROWS = 12


def opened(root, backend="pyav"):
    return LeRobotDataset(f"local/{root.name}", root=root, video_backend=backend)


def pictures(root, backend="pyav"):
    dataset = opened(root, backend)
    return torch.stack([dataset[row][dataset.meta.video_keys[0]] for row in range(len(dataset))])


def assert_shows(root, expected, tolerance=0.01):
    """The decoders may round a colour differently."""
    for backend in filmed.installed_backends():
        assert (pictures(root, backend) - expected).abs().mean((1, 2, 3)).max() < tolerance / 10, backend


def record_one_episode(dataset):
    for frame in range(ADDED_ROWS):
        row = {"task": "one more"}
        for name, feature in dataset.features.items():
            if feature["dtype"] == "video":
                row[name] = np.full(feature["shape"], 20 * frame, np.uint8)
            elif name not in painted.STANDARD:
                row[name] = np.full(feature["shape"], frame, feature["dtype"])
        dataset.add_frame(row)
    dataset.save_episode(parallel_encoding=False)
    dataset.finalize()


def recording_like(dataset, root, codec):
    features = {
        name: {key: feature[key] for key in ("dtype", "shape", "names")}
        for name, feature in dataset.features.items()
        if name not in painted.STANDARD
    }
    settings = {"robot_type": dataset.meta.robot_type, "rgb_encoder": RGBEncoderConfig(vcodec=codec)}
    record_one_episode(LeRobotDataset.create("local/recording", dataset.fps, features, root=root, **settings))
    return root


@pytest.fixture
def subset(tmp_path):
    """Of a v2.1 source with jittered timestamps, no statistics, and an episode in another codec."""
    source = painted.write_v2(tmp_path / "source", codecs=("h264", "h264", "vp9"))
    for path in source.glob("data/*/*.parquet"):
        painted.set_column(path, "timestamp", lambda times: np.add(times, 0.02 * np.sin(np.arange(len(times)))))
    return lerobot_sieve.select(source, 1, method="random", episodes=[0, 2, 3]).write(tmp_path / "subset"), "h264"


@pytest.fixture
def mix(hands, tmp_path):
    """Of a robot that was filmed in AV1, as lerobot films by default."""
    robot = lerobot_sieve.select(hands / "robot", 1, method="random", episodes=[0, 1]).write(tmp_path / "robot")
    [video] = robot.glob("videos/**/*.mp4")
    painted.write_video(video, painted.all_pictures(robot, drawn.CAMERA), "av1", drawn.ROBOT_FPS)
    mined = shutil.copytree(hands / "mined", tmp_path / "mined")
    painted.edit_table(mined / "windows.parquet", lambda table: table.slice(0, 3))
    return lerobot_sieve.mix(robot, mined, tmp_path / "mix", chunk_size=10).folder, "libsvtav1"


@pytest.mark.parametrize("kind", ["subset", "mix"])
def test_resume_merge_split_delete_stream_and_train(request, tmp_path, monkeypatch, kind):
    root, codec = request.getfixturevalue(kind)
    ours, lengths = pictures(root), list(opened(root).meta.episodes["length"])
    assert_shows(root, ours)
    recording = recording_like(opened(root), tmp_path / "recording", codec)
    recorded = pictures(recording)

    resumed = shutil.copytree(root, tmp_path / "resumed")
    record_one_episode(LeRobotDataset.resume("local/resumed", root=resumed, rgb_encoder=RGBEncoderConfig(vcodec=codec)))
    assert_shows(resumed, torch.cat([ours, recorded]))

    dataset_tools.merge_datasets([opened(root), opened(recording)], "local/merged", tmp_path / "merged")
    assert_shows(tmp_path / "merged", torch.cat([ours, recorded]))
    dataset_tools.merge_datasets([opened(recording), opened(root)], "local/reversed", tmp_path / "reversed")
    assert_shows(tmp_path / "reversed", torch.cat([recorded, ours]))

    parts = dataset_tools.split_dataset(opened(root), {"a": [0], "b": list(range(1, len(lengths)))}, tmp_path / "split")
    assert_shows(parts["a"].root, ours[: lengths[0]], tolerance=0.2)
    assert_shows(parts["b"].root, ours[lengths[0] :], tolerance=0.2)
    fewer = dataset_tools.delete_episodes(opened(root), [0], output_dir=tmp_path / "fewer", repo_id="local/fewer")
    assert_shows(fewer.root, ours[lengths[0] :], tolerance=0.2)

    camera = fewer.meta.video_keys[0]
    streamed = {int(item["index"]): item[camera] for item in StreamingLeRobotDataset("local/streamed", root=root)}
    assert sorted(streamed) == list(range(len(ours)))
    assert all((picture - ours[index]).abs().mean() < 0.001 for index, picture in streamed.items())

    from lerobot.scripts import lerobot_train

    flags = ["--dataset.repo_id=local/merged", f"--dataset.root={tmp_path}/merged", f"--output_dir={tmp_path}/run"]
    monkeypatch.setattr(sys, "argv", ["train", *flags, "--policy.type=act", "--policy.push_to_hub=false", *TINY_ACT])
    lerobot_train.main()
    assert (tmp_path / "run/checkpoints/last/pretrained_model/model.safetensors").exists()


@pytest.mark.parametrize("codec", ["long GOP with B-frames", "av1", "hevc in closed groups", "mpeg4"])
def test_a_subset_that_mixes_copied_and_encoded_episodes_can_be_merged(tmp_path, monkeypatch, codec):
    monkeypatch.setitem(painted.CODECS, "hevc in closed groups", painted.CLOSED_HEVC)
    source = painted.write_v3(tmp_path / "source", (48, 5, 48), [codec], per_file=2)
    painted.edit_table(source / "data/chunk-000/file-000.parquet", lambda table: table.take([*range(48), 49, 50, 51]))
    out = lerobot_sieve.select(source, 1, method="random").write(tmp_path / "out")
    dataset_tools.merge_datasets([opened(out), opened(out)], "local/merged", tmp_path / "merged")
    expected = [[(0, f) for f in range(48)], [(1, 1), (1, 2), (1, 3)], [(2, f) for f in range(48)]]
    for backend in filmed.installed_backends():
        assert filmed.read_by_lerobot(tmp_path / "merged", backend) == expected * 2


def test_a_subset_merges_with_its_own_source(v3, tmp_path):
    def as_lerobots_converter_leaves_it(info):
        for feature in info["features"].values():
            feature["fps"] = FPS

    painted.edit_json(v3 / "meta/info.json", as_lerobots_converter_leaves_it)
    out = lerobot_sieve.select(v3, 1, method="random", episodes=[4]).write(tmp_path / "out")
    assert opened(out).features == opened(v3).features
    timescales = {av.open(str(path)).streams.video[0].time_base for path in tmp_path.glob("*/videos/**/*.mp4")}
    assert len(timescales) == 1


def record_with_depth(root, dtype):
    features = painted.features() | {
        "observation.images.range": {
            "dtype": dtype,
            "shape": (painted.SIDE, painted.SIDE, 1),
            "names": ["height", "width", "channels"],
            "info": {"is_depth_map": True},
        }
    }
    dataset = LeRobotDataset.create("local/depth", FPS, features, root=root)
    for episode in range(2):
        for frame, state in enumerate(painted.motion(episode, LENGTHS[episode])):
            depth = np.linspace(300, 900 + 500 * episode, painted.SIDE**2).reshape(painted.SIDE, -1, 1)
            row = {CAMERA: painted.paint(episode, frame), "observation.images.range": depth.astype(np.uint16)}
            dataset.add_frame(row | {"observation.state": state, "action": state, "task": "look"})
        dataset.save_episode(parallel_encoding=False)
    dataset.finalize()
    return root


@pytest.mark.parametrize("dtype", ["video", "image"])
def test_depth_keeps_its_values_and_gets_statistics_in_its_own_unit(tmp_path, dtype):
    source, key = record_with_depth(tmp_path / "source", dtype), "observation.images.range"
    painted.edit_table(
        painted.episode_table(source), lambda t: t.drop_columns([n for n in t.column_names if n.startswith("stats/")])
    )
    out = lerobot_sieve.select(source, 1, method="random", episodes=[1]).write(tmp_path / "out")
    assert torch.equal(opened(out)[3][key], opened(source)[LENGTHS[0] + 3][key])
    stats = json.loads((out / "meta/stats.json").read_text())[key]
    assert [np.squeeze(stats[name]) for name in ("min", "q50", "max")] == pytest.approx([300, 850, 1400], abs=6)
    assert opened(out).features[key] == opened(source).features[key]
