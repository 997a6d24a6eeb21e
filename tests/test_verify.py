import io
import json
import shutil

import av
import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
from PIL import Image

import lerobot_sieve
from lerobot_sieve.dataset.stores.folder import Store
from lerobot_sieve.dataset.verifying.verify import static_problems
from lerobot_sieve.video.damage import damaged_frame_times, leading_frame_times
from tests.support import painted
from tests.support.damage import zero_packet
from tests.support.painted import CAMERA, LENGTHS, edit_json, edit_table, episode_table, set_column

DATA = "data/chunk-000/file-000.parquet"
VIDEO = f"videos/{CAMERA}/chunk-000/file-000.mp4"
FRAMES = sum(LENGTHS)


def in_column(name, change):
    return lambda root: set_column(root / DATA, name, change)


def in_episodes(name, change):
    return lambda root: set_column(episode_table(root), name, change)


def in_info(change):
    return lambda root: edit_json(root / "meta/info.json", change)


def refilmed(count, fps=10, codec="h264"):
    return lambda root: painted.write_video(root / VIDEO, [painted.paint(0, 0)] * count, codec, fps)


def with_tasks(frame):
    return lambda root: frame.to_parquet(root / "meta/tasks.parquet")


def in_stats(key, name, change):
    def edit(stats):
        stats[key][name] = np.array(change(np.array(stats[key][name]))).tolist()

    return lambda root: edit_json(root / "meta/stats.json", edit)


def without_stats(change):
    return lambda root: edit_json(root / "meta/stats.json", change)


def in_third(change):
    return lambda values: [*values[:2], np.array(change(np.array(values[2]))).tolist(), *values[3:]]


def without_episode_columns(prefix):
    def kept(table):
        return table.select([name for name in table.column_names if not name.startswith(prefix)])

    return lambda root: edit_table(episode_table(root), kept)


def split_episode_table(root):
    table = pq.read_table(episode_table(root))
    pq.write_table(table[:3], episode_table(root))
    pq.write_table(table[3:].drop_columns("stats/action/q01"), episode_table(root).with_name("file-001.parquet"))


def findings(root, **settings):
    with pytest.raises(lerobot_sieve.SieveError) as refusal:
        lerobot_sieve.verify(root, **settings)
    return str(refusal.value)


# These must be found with no checksum to help, in lerobot's datasets as in ours.
WRONG_VALUES = {
    "is damaged: the frame at 6.00 s does not decode (episode 2)": lambda root: zero_packet(root / VIDEO, 60),
    "has open GOPs": refilmed(FRAMES, codec="open GOP"),
    "action has NaN or infinity in episode 0": in_column("action", in_third(lambda row: row * [1, np.nan, 1])),
    "state has NaN or infinity in episode 0": in_column("observation.state", in_third(lambda row: row + np.inf)),
    "std of action is not that": in_stats("action", "std", lambda std: std * [1, 0, 1]),
    "std of action is NaN": in_stats("action", "std", lambda std: std * [1, np.nan, 1]),
    "std of observation.state is not that": in_stats("observation.state", "std", lambda std: std * 1.05),
    "std of observation.grid is not that": in_stats("observation.grid", "std", np.negative),
    "q01 of action is not that": in_stats("action", "q01", lambda values: values * 0 + 1000),
    "q10 of action is not that": in_stats("action", "q10", lambda values: values + np.array([0.1, 0, 0])),
    "q50 of action is not that": in_stats("action", "q50", lambda values: values - np.array([0.2, 0, 0])),
    "q99 of action is NaN or infinite": in_stats("action", "q99", lambda values: values * np.inf),
    "count of action is not that": in_stats("action", "count", lambda count: count - 1),
    "max of action is not numbers of the shape [3]": in_stats("action", "max", lambda values: values[:, None]),
    "min of action is not numbers": in_stats("action", "min", lambda values: ["a", "b", "c"]),
    "lacks the std of action": without_stats(lambda stats: stats["action"].pop("std")),
    "lacks the q99 of action": without_stats(lambda stats: stats["action"].pop("q99")),
    f"stats.json lacks the statistics of {CAMERA}": without_stats(lambda stats: stats.pop(CAMERA)),
    f"mean of {CAMERA} is NaN": in_stats(CAMERA, "mean", lambda mean: mean * np.nan),
    f"mean of {CAMERA} is outside 0 to 1": in_stats(CAMERA, "mean", lambda mean: mean * 255),
    f"mean of {CAMERA} is not between": in_stats(CAMERA, "mean", lambda mean: mean * 0),
    f"std of {CAMERA} does not fit": in_stats(CAMERA, "std", lambda std: std * 0),
    f"std of {CAMERA} is not numbers of the shape [3, 1, 1]": in_stats(CAMERA, "std", np.ravel),
    "mean of action is not that of the rows (episode 2)": in_episodes("stats/action/mean", in_third(lambda v: v + 0.1)),
    "std of action is not that of the rows (episode 2)": in_episodes("stats/action/std", in_third(lambda v: v * 0)),
    "q90 of action is not that of the rows (episode 2)": in_episodes("stats/action/q90", in_third(lambda v: v - 0.3)),
    "count of action is not that of the rows (episode 2)": in_episodes("stats/action/count", in_third(lambda v: v + 1)),
    "episodes: the min of action is not numbers": in_episodes("stats/action/min", in_third(lambda v: v[:2])),
    f"{CAMERA} is NaN or infinite (episode 2)": in_episodes(f"stats/{CAMERA}/std", in_third(lambda v: v * np.nan)),
    f"episodes lacks the statistics of {CAMERA}": without_episode_columns(f"stats/{CAMERA}/"),
    "lacks columns that another episode table has: stats/action/q01": split_episode_table,
}

CORRUPTIONS = {
    "Row 0 of the episode list": lambda root: edit_table(episode_table(root), lambda t: t.take([1, 0, 2, 3, 4, 5])),
    "does not claim the rows": in_episodes("dataset_from_index", lambda values: [value + 1 for value in values]),
    "total_frames": in_info(lambda info: info.update(total_frames=1)),
    "belongs to no episode": lambda root: shutil.copy(root / DATA, root / "data/chunk-000/episode_000000.parquet"),
    "text as its index": with_tasks(pd.DataFrame({"task_index": [0, 1], "task": painted.TASKS})),
    "not in task_index order": with_tasks(pd.DataFrame({"task_index": [1, 0]}, index=painted.TASKS[::-1])),
    "not one of its listed tasks": in_column("task_index", lambda values: [1 - value for value in values]),
    "is not declared": in_info(lambda info: info["features"].pop("action")),
    "column action is missing": lambda root: edit_table(root / DATA, lambda table: table.drop_columns(["action"])),
    "declared shape": in_column("action", lambda values: [row[:2] for row in values]),
    ": index is": in_column("index", lambda values: values[::-1]),
    "frame_index is": in_column("frame_index", lambda values: [0] * len(values)),
    "timestamp is": in_column("timestamp", lambda values: [value + 0.001 for value in values]),
    "rows, where its episodes have": lambda root: edit_table(root / DATA, lambda table: table.slice(1)),
    "not a whole parquet": lambda root: (root / DATA).write_bytes((root / DATA).read_bytes()[:-9]),
    "mp4 is missing": lambda root: (root / VIDEO).unlink(),
    f"has {FRAMES + 5} frames": refilmed(FRAMES + 5),
    "frame 1 is shown at": refilmed(FRAMES, fps=11),
    "will be asked for at": in_episodes(f"videos/{CAMERA}/from_timestamp", lambda v: [start + 0.01 for start in v]),
    "does not fit its length": in_episodes(f"videos/{CAMERA}/to_timestamp", lambda v: [end + 1 for end in v]),
    "is declared as": in_info(lambda info: info["features"][CAMERA].update(shape=[9, 9, 3])),
    "mean of action": lambda root: edit_json(root / "meta/stats.json", lambda s: s["action"].update(mean=[0, 0, 0])),
    "stats.json is missing": lambda root: (root / "meta/stats.json").unlink(),
    "does not list the episodes": lambda root: set_column(
        root / "meta/sieve/selection.parquet", "kept", lambda v: [False, *v[1:]]
    ),
    "mp4 has changed": refilmed(FRAMES),
    "Upgrade lerobot-sieve": lambda root: edit_json(
        root / "meta/sieve/recipe.json", lambda r: r.update(format_version=99)
    ),
}


@pytest.fixture(scope="module")
def sound(recorded, tmp_path_factory):
    return lerobot_sieve.select(recorded, 1, method="random").write(tmp_path_factory.mktemp("sound") / "subset")


def test_what_lerobot_writes_is_sound(recorded, cli):
    status, said = cli("verify", f"--root={recorded}")
    assert status == 0 and "lerobot loads its frames" in said


@pytest.mark.parametrize("finding", CORRUPTIONS)
def test_each_corruption_is_found_for_what_it_is(sound, tmp_path, cli, finding):
    root = shutil.copytree(sound, tmp_path / "subset")
    CORRUPTIONS[finding](root)
    status, said = cli("verify", f"--root={root}")
    assert status == 1 and finding in said, said


@pytest.mark.parametrize("finding", WRONG_VALUES)
def test_wrong_values_are_found_in_our_datasets_and_in_lerobots(sound, v3, tmp_path, finding):
    ours = shutil.copytree(sound, tmp_path / "subset", ignore=shutil.ignore_patterns("checksums.json"))
    for root in (ours, v3):
        WRONG_VALUES[finding](root)
        assert finding in findings(root)


MALFORMED_METADATA = {
    "The metadata lacks 'fps'": in_info(lambda info: info.pop("fps")),
    "The metadata lacks 'dtype'": in_info(lambda info: info["features"]["action"].pop("dtype")),
    "The metadata lacks 'length'": without_episode_columns("length"),
    "malformed: 'int' object": in_info(lambda info: info.update(codebase_version=3)),
    "malformed: 'list' object": in_info(lambda info: info.update(features=[])),
    "malformed: unsupported operand": in_episodes("length", lambda values: [None, *values[1:]]),
    "has the unknown field": in_info(lambda info: info.update(data_path="data/{other}.parquet")),
    "episode 0 has no end": in_episodes(f"videos/{CAMERA}/to_timestamp", lambda values: [None, *values[1:]]),
}


@pytest.mark.parametrize("finding", MALFORMED_METADATA)
def test_malformed_metadata_is_a_finding(v3, finding):
    MALFORMED_METADATA[finding](v3)
    said = findings(v3)
    assert "is not sound" in said and finding in said, said


@pytest.mark.parametrize("files", ["data", f"videos/{CAMERA}"])
def test_an_episode_list_that_names_no_files_hides_no_other_problem(v3, files):
    without_episode_columns(f"{files}/")(v3)
    CORRUPTIONS["text as its index"](v3)
    said = findings(v3)
    assert f"lacks '{files}/chunk_index'" in said and "text as its index" in said


def test_v2_is_checked_alike_and_every_problem_is_named_at_once(recorded, tmp_path):
    root = lerobot_sieve.select(recorded, 1, method="random").write(tmp_path / "subset", "v2.1")
    shutil.rmtree(root / "meta/sieve")
    (root / "meta/stats.json").unlink()
    assert "every frame decodes" in lerobot_sieve.verify(root)

    lines = painted.read_lines(root / "meta/episodes_stats.jsonl")
    lines[1]["stats"]["observation.state"]["std"] = [0, 0, 0]
    del lines[4]["stats"][CAMERA]
    painted.write_lines(root / "meta/episodes_stats.jsonl", lines)
    set_column(painted.v2_rows(root, 3), "action", in_third(lambda row: row * np.nan))
    zero_packet(painted.v2_video(root, 5), 9)
    said = findings(root)
    assert "std of observation.state is not that of the rows (episode 1)" in said
    assert f"mean of {CAMERA} is not numbers" in said
    assert "action has NaN or infinity in episode 3" in said
    assert "0.90 s does not decode (episode 5)" in said

    painted.write_lines(root / "meta/episodes_stats.jsonl", lines[1:])
    assert "does not have one line for each episode" in findings(root)


@pytest.mark.parametrize("codec", ["h264", "long GOP with B-frames", "hevc", "av1"])
@pytest.mark.parametrize("part", [(0, 1), (0.5, 1), (0.5, 0.75)])
def test_damage_to_any_packet_is_found_though_decoders_conceal_it(tmp_path, codec, part):
    noise = np.random.default_rng(0).integers(256, size=(10, 16, 16, 3), dtype=np.uint8)
    path = tmp_path / "clip.mp4"
    painted.write_video(path, list(noise.repeat(4, 1).repeat(4, 2)), codec)
    assert not len(damaged_frame_times(path))
    for number in range(len(noise)):
        damaged = shutil.copy(path, tmp_path / f"{number}.mp4")
        zero_packet(damaged, number, part)
        if damaged.read_bytes() != path.read_bytes():
            assert len(damaged_frame_times(damaged)), number


@pytest.mark.parametrize("codec", painted.CODECS)
def test_only_open_gops_have_leading_frames_and_a_whole_video_has_no_damage(tmp_path, codec):
    path = tmp_path / "clip.mp4"
    painted.write_video(path, [painted.paint(1, frame) for frame in range(30)], codec)
    assert bool(len(leading_frame_times(path))) == (codec in ("open GOP", "hevc"))
    assert not len(damaged_frame_times(path))
    assert not len(damaged_frame_times(path, limit=10))


def test_an_encoders_padding_is_not_damage(tmp_path):
    painted.write_video(tmp_path / "clip.mp4", [painted.paint(1, frame) for frame in range(10)])
    with av.open(str(tmp_path / "clip.mp4")) as source, av.open(str(tmp_path / "padded.mp4"), "w") as target:
        stream = target.add_stream_from_template(source.streams.video[0])
        for packet in (packet for packet in source.demux(video=0) if packet.size):
            data = bytes(packet)
            end = 4 + int.from_bytes(data[:4])
            padded = av.Packet((end + 4).to_bytes(4) + data[4:end] + bytes(8) + data[end:])
            for name in ("pts", "dts", "duration", "time_base", "is_keyframe"):
                setattr(padded, name, getattr(packet, name))
            padded.stream = stream
            target.mux(padded)
    assert not len(damaged_frame_times(tmp_path / "padded.mp4"))


def test_a_sample_and_the_checks_before_a_push_leave_frames_undecoded(v3, cli):
    zero_packet(v3 / VIDEO, 110)
    assert "does not decode" in findings(v3)
    assert static_problems(Store(v3)) == []
    status, said = cli("verify", f"--root={v3}", "--sample=true")
    assert status == 0 and "a sample of the frames decodes" in said
    zero_packet(v3 / VIDEO, 10)
    assert "does not decode" in findings(v3, sample=True)


@pytest.fixture(scope="module")
def unusual(tmp_path_factory):
    """By lerobot: images in the rows, depth, a constant joint, large numbers, and NaN in a force reading."""
    from lerobot.datasets.lerobot_dataset import LeRobotDataset

    root = tmp_path_factory.mktemp("unusual") / "towels"
    depth = {"shape": (64, 64, 1), "names": ["height", "width", "channels"], "info": {"is_depth_map": True}}
    features = painted.features("image") | {
        "observation.images.far": {"dtype": "image", **depth},
        "observation.force": {"dtype": "float32", "shape": (2,), "names": None},
        "clock": {"dtype": "float64", "shape": (1,), "names": None},
    }
    dataset = LeRobotDataset.create("me/towels", 10, features, root=root, use_videos=False)
    for episode, length in enumerate((12, 5, 9)):
        for frame, state in enumerate(painted.motion(episode, length)):
            state[1] = 2047.3
            row = {CAMERA: painted.paint(episode, frame), "observation.state": state, "action": state + 1}
            row["observation.images.far"] = np.full((64, 64, 1), 500 + frame, np.uint16)
            row["observation.force"] = np.array([np.nan if frame == 3 else 1, frame], np.float32)
            row["clock"] = np.array([1.7e9 + frame / 10])
            dataset.add_frame(row | {"task": "fold"})
        dataset.save_episode()
    dataset.finalize()
    return root


def test_unusual_recordings_and_their_subsets_are_sound(unusual, tmp_path):
    assert "is sound" in lerobot_sieve.verify(unusual)
    assert "is sound" in lerobot_sieve.verify(lerobot_sieve.select(unusual, method="random").write(tmp_path / "subset"))


def test_what_lerobots_tools_make_is_sound(unusual, tmp_path):
    from lerobot.datasets.dataset_tools import delete_episodes, merge_datasets, remove_feature
    from lerobot.datasets.lerobot_dataset import LeRobotDataset

    # They turn NaN into nulls, which lerobot cannot load.
    whole = remove_feature(LeRobotDataset("me/a", root=unusual), "observation.force", tmp_path / "whole", "me/b")
    fewer = delete_episodes(whole, [0], tmp_path / "fewer", "me/c")
    merged = merge_datasets([whole, fewer], "me/d", tmp_path / "merged")
    assert "is sound" in lerobot_sieve.verify(fewer.root)
    assert "is sound" in lerobot_sieve.verify(merged.root)


def test_the_averaged_quantiles_of_older_lerobot_are_sound(v3):
    episodes = pq.read_table(episode_table(v3))
    stats = json.loads((v3 / "meta/stats.json").read_bytes())
    for name in ("q01", "q10", "q50", "q90", "q99"):
        stats["action"][name] = np.average(episodes[f"stats/action/{name}"].to_pylist(), 0, LENGTHS).tolist()
    (v3 / "meta/stats.json").write_text(json.dumps(stats))
    assert static_problems(Store(v3)) == []


def small_png(_):
    file = io.BytesIO()
    Image.new("RGB", (9, 9)).save(file, "PNG")
    return file.getvalue()


@pytest.mark.parametrize(
    ("change", "finding"),
    [
        (lambda data: data[:-30], "does not decode (row 7)"),
        (lambda data: data[:80] + bytes(8) + data[88:], "does not decode (row 7)"),
        (lambda data: bytes(len(data)), "does not decode (row 7)"),
        (small_png, "is 9x9, but is declared as [64, 64, 3] (row 7)"),
    ],
)
def test_images_in_the_rows_are_decoded(unusual, tmp_path, change, finding):
    root = shutil.copytree(unusual, tmp_path / "towels")
    set_column(root / DATA, CAMERA, lambda rows: [*rows[:7], {"bytes": change(rows[7]["bytes"])}, *rows[8:]])
    assert finding in findings(root)
