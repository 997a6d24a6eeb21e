"""Each untidy dataset must give what its clean form gives."""

import json
import shutil

import av
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from lerobot.datasets.lerobot_dataset import LeRobotDataset

import lerobot_sieve
from tests.support import painted
from tests.support.painted import CAMERA, LENGTHS, MeanColours, edit_json, edit_table, episode_table, set_column

VIDEO = f"videos/{CAMERA}"


def data_files(root):
    return sorted(root.glob("data/*/*.parquet"))


def in_info(change):
    return lambda root: edit_json(root / "meta/info.json", change)


def in_rows(change):
    return lambda root: [edit_table(path, change) for path in data_files(root)]


def in_column(name, change):
    return lambda root: [set_column(path, name, change) for path in data_files(root)]


def in_episodes(name, change):
    return lambda root: set_column(episode_table(root), name, change)


def saved_on_windows(root):
    for path in root.glob("meta/*.json*"):
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n\r\n"))


def with_longer_videos(root):
    for episode, length in enumerate(LENGTHS):
        painted.write_video(painted.v2_video(root, episode), [painted.paint(episode, f) for f in range(length + 3)])


def filmed_three_times_as_fast(root):
    for episode, length in enumerate(LENGTHS):
        pictures = [painted.paint(episode, 200 if f % 3 else f // 3) for f in range(3 * length)]
        painted.write_video(painted.v2_video(root, episode), pictures, fps=30)


def with_tasks_out_of_order(root):
    in_column("task_index", lambda values: [(7, 3)[value] for value in values])(root)
    pd.DataFrame({"task": painted.TASKS, "task_index": [7, 3]}).to_parquet(root / "meta/tasks.parquet")


def with_leftover_v2_files(root):
    shutil.copytree(
        painted.write_v2(root.with_name("old"), (5, 5)), root, dirs_exist_ok=True, ignore=lambda *_: ["info.json"]
    )


def with_running_video_offsets(root):
    in_episodes(f"{VIDEO}/from_timestamp", lambda _: np.cumsum([0, *LENGTHS[:-1]]) / 10)(root)
    in_episodes(f"{VIDEO}/to_timestamp", lambda _: np.cumsum(LENGTHS) / 10)(root)


def with_empty_camera(info):
    info["features"]["observation.images.absent"] = info["features"][CAMERA]


def with_wrong_declarations(info):
    info |= {"total_frames": 3, "total_episodes": 99}
    info["features"]["action"] |= {"shape": [], "dtype": "float64"}
    info["features"][CAMERA] |= {"shape": [480, 640, 3], "video_info": {"video.codec": "av1"}}


BOTH = {
    "wrong declarations": in_info(with_wrong_declarations),
    "a camera with no files": in_info(with_empty_camera),
    "undeclared standard columns": in_info(lambda info: [info["features"].pop(name) for name in painted.STANDARD]),
    "missing standard columns": in_rows(lambda table: table.drop_columns(list(painted.STANDARD))),
    "shuffled rows": in_rows(lambda table: table.take(np.random.default_rng(0).permutation(len(table)))),
    "numbers in lists of one": in_column("episode_index", lambda values: [[value] for value in values]),
    "jittered timestamps": in_column("timestamp", lambda values: np.add(values, 0.02 * np.sin(np.arange(len(values))))),
    "wall-clock timestamps": in_column("timestamp", lambda values: np.add(values, 1.7e9)),
    "BOM, CRLF and blank lines": saved_on_windows,
}
V2 = {
    "longer videos": with_longer_videos,
    "a faster camera": filmed_three_times_as_fast,
    "a stale episode column": in_column("episode_index", lambda values: [0] * len(values)),
    "no episode list": lambda root: (root / "meta/episodes.jsonl").unlink(),
    "no task list": lambda root: (root / "meta/tasks.jsonl").unlink(),
    "a wrong chunk size": in_info(lambda info: info.update(chunks_size=2)),
}
V3 = {
    "a wrong data file_index": in_episodes("data/file_index", lambda values: [0] * len(values)),
    "a wrong video file_index": in_episodes(f"{VIDEO}/file_index", lambda values: [0] * len(values)),
    "ranges that end on their last frame": in_episodes(f"{VIDEO}/to_timestamp", lambda values: np.add(values, -0.1)),
    "wrong lengths": in_episodes("length", lambda values: np.add(values, 1)),
    "offsets off by rounding": in_episodes(f"{VIDEO}/from_timestamp", lambda v: np.add(v, [0, 0.004, -0.004] * 2)),
    "offsets that never restart": with_running_video_offsets,
    "episodes out of order": lambda root: edit_table(episode_table(root), lambda table: table.take([5, 3, 0, 1, 4, 2])),
    "tasks out of order": with_tasks_out_of_order,
    "leftover v2.1 files": with_leftover_v2_files,
}
CASES = {f"v2.1, {name}": (painted.write_v2, change) for name, change in (BOTH | V2).items()}
CASES |= {f"v3.0, {name}": (painted.write_v3, change) for name, change in (BOTH | V3).items()}


def everything(root, out, format="v3.0"):
    lerobot_sieve.select(root, 1, method="random").write(out, format)
    lerobot_sieve.verify(out)
    return out


@pytest.mark.parametrize("case", CASES)
def test_untidy_gives_what_clean_gives(tmp_path, case):
    write, spoil = CASES[case]
    root = write(tmp_path / "données 毛巾")
    clean = lerobot_sieve.select(root, camera="none").episodes
    spoil(root)
    assert lerobot_sieve.select(root, camera="none").episodes == clean
    assert painted.contents(everything(root, tmp_path / "résultat")) == painted.expected_contents(range(6))


def test_timestamps_go_onto_the_grid_and_the_originals_are_kept(v2, tmp_path):
    BOTH["jittered timestamps"](v2)
    rows = painted.all_rows(everything(v2, tmp_path / "out"))
    originals = pq.read_table(tmp_path / "out/meta/sieve/source_timestamps.parquet")
    assert originals.to_pylist() == [
        {name: row[name] for name in originals.column_names} for row in painted.all_rows(v2)
    ]
    assert rows[0].keys() == painted.all_rows(v2)[0].keys()
    assert [row["timestamp"] for row in rows] == pytest.approx([row["frame_index"] / 10 for row in rows])


def test_rows_that_were_filtered_out_take_their_frames_with_them(v2, tmp_path):
    edit_table(painted.v2_rows(v2, 0), lambda table: table.take([2, 3, 9, 10]))
    assert [numbers for *_, numbers in painted.contents(everything(v2, tmp_path / "out"))[:5]] == [
        (0, 2),
        (0, 3),
        (0, 9),
        (0, 10),
        (1, 0),
    ]


def test_gaps_other_names_and_changing_tasks(v2, tmp_path):
    painted.write_lines(v2 / "meta/episodes.jsonl", painted.read_lines(v2 / "meta/episodes.jsonl")[1::2])
    renamed = {"action": "actions", "observation.state": "state"}
    in_rows(lambda table: table.rename_columns(renamed))(v2)
    in_info(lambda info: info.update(features={renamed.get(k, k): v for k, v in info["features"].items()}))(v2)
    set_column(painted.v2_rows(v2, 1), "task_index", lambda values: [1] * 10 + [0] * (len(values) - 10))
    selection = lerobot_sieve.select(v2, 1, encoder=MeanColours())
    assert (selection.episodes, selection.recipe["grippers"]) == ([1, 3, 5], ["actions:2 (gripper)"])
    dataset = LeRobotDataset("me/out", root=selection.write(tmp_path / "out"))
    assert (
        [dataset[at]["task"] for at in (9, 10)] == list(dataset.meta.episodes[0]["tasks"]) == list(painted.TASKS[::-1])
    )


@pytest.mark.parametrize("format", ["v3.0", "v2.1"])
def test_unknown_columns_and_side_files_are_carried_or_named(v2, tmp_path, capsys, format):
    from lerobot.datasets.language import language_events_arrow_type

    def add(table):
        count, events = len(table), [[{"role": "user", "content": "stop"}]] + [[]] * (len(table) - 1)
        storage = pa.list_(
            pa.struct(
                [
                    f.with_type(pa.list_(pa.string())) if f.name == "tool_calls" else f
                    for f in language_events_arrow_type().value_type
                ]
            )
        )
        added = {
            "contacts": [[1.5] * (at % 3) for at in range(count)],
            "details": [{"by": "é"}] * count,
            "image_latency": [0.25] * count,
            "annotation.human.validity": [9] * count,
            "language_events": pa.array(events, storage).cast(language_events_arrow_type()),
        }
        return pa.table(dict(zip(table.column_names, table.columns, strict=True)) | added)

    in_rows(add)(v2)
    painted.write_lines(
        v2 / "meta/tasks.jsonl", [*painted.read_lines(v2 / "meta/tasks.jsonl"), {"task_index": 9, "task": "valid"}]
    )
    painted.write_lines(
        v2 / "meta/episodes.jsonl", [e | {"success": True} for e in painted.read_lines(v2 / "meta/episodes.jsonl")]
    )
    pq.write_table(pa.table({"subtask_index": [0], "subtask": ["reach"]}), v2 / "meta/subtasks.parquet")
    (v2 / "meta/modality.json").write_text(json.dumps({"video": {"top": {}, "gone": {"original_key": "x"}}}))
    stale = {
        "meta/relative_stats.json": "{}",
        "meta/steps_data_index.pkl": "",
        "meta/notes.jsonl": '{"episode_index": 3}',
        "meta/setup.txt": "/home/me/robot",
    }
    for name, text in (stale | {"meta/calibration.json": "{}"}).items():
        (v2 / name).write_text(text)

    out = everything(v2, tmp_path / "out", format)
    row, said = painted.all_rows(out)[2], capsys.readouterr().err
    assert (row["contacts"], json.loads(row["details"]), row["image_latency"]) == ([1.5, 1.5], {"by": "é"}, 0.25)
    assert row["annotation.human.validity"] == 2
    assert painted.all_rows(out)[0]["language_events"][0]["content"] == "stop"
    episodes = (
        pq.read_table(episode_table(out)).to_pylist()
        if format == "v3.0"
        else painted.read_lines(out / "meta/episodes.jsonl")
    )
    assert episodes[0]["success"] is True
    assert json.loads((out / "meta/modality.json").read_text()) == {"video": {"top": {}}}
    assert (out / "meta/subtasks.parquet").exists() and (out / "meta/calibration.json").exists()
    assert all(name in said and not (out / name).exists() for name in stale)


def test_depth_video_survives_a_cut_between_keyframes(tmp_path):
    root = painted.write_v3(tmp_path / "depth", (9, 9), per_file=2)
    depths = np.random.default_rng(0).integers(4096, size=(18, 64, 64), dtype=np.uint16)
    with av.open(str(root / VIDEO / "chunk-000/file-000.mp4"), "w") as container:
        stream = container.add_stream("libx265", 10, options={"x265-params": "lossless=1:log-level=none"})
        stream.width, stream.height, stream.pix_fmt = 64, 64, "gray12le"
        for depth in depths:
            frame = av.VideoFrame(64, 64, "gray12le")
            frame.planes[0].update(depth.tobytes())
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    in_info(lambda info: info["features"][CAMERA].update(shape=[64, 64, 1], info={"is_depth_map": True}))(root)
    out = lerobot_sieve.select(root, 1, episodes=[1], encoder=MeanColours()).write(tmp_path / "out")
    before, after = (
        [np.frombuffer(frame.planes[0], np.uint16).reshape(64, -1)[:, :64] for frame in container.decode(video=0)]
        for container in (av.open(str(folder / VIDEO / "chunk-000/file-000.mp4")) for folder in (root, out))
    )
    assert np.array_equal(after, before[9:])
    assert json.loads((out / "meta/info.json").read_text())["features"][CAMERA]["shape"] == [64, 64, 1]


@pytest.mark.parametrize("method", ["sieve", "paper", "shortest"])
@pytest.mark.parametrize("case", ["one episode", "one frame each", "identical", "nothing moves"])
def test_degenerate_datasets_have_an_answer(tmp_path, case, method):
    lengths = {"one episode": (20,), "one frame each": (1,) * 10}.get(case, (20,) * 10)
    root = painted.write_v2(tmp_path / "source", lengths)
    for episode in range(1, 10) if case == "identical" else ():
        shutil.copy(painted.v2_video(root, 0), painted.v2_video(root, episode))
        shutil.copy(painted.v2_rows(root, 0), painted.v2_rows(root, episode))
    for name in ("action", "observation.state") if case == "nothing moves" else ():
        in_column(name, lambda values: np.zeros_like(values).tolist())(root)
    selection = lerobot_sieve.select(root, 0.5, method=method, encoder=MeanColours())
    assert len(selection.episodes) == max(1, len(lengths) // 2)
    if method == "sieve":  # Copies go, but a fault that every episode shares drops none.
        assert len(selection.with_budget("auto").episodes) == (1 if case == "identical" else len(lengths))
    assert all(selection.table["reason"].to_pylist())
    assert "is sound" in lerobot_sieve.verify(selection.write(tmp_path / "out"))


@pytest.mark.parametrize("method", ["sieve", "paper"])
def test_a_dataset_with_only_a_camera_has_an_answer(v2, tmp_path, method):
    in_rows(lambda table: table.drop_columns(["action", "observation.state"]))(v2)
    selection = lerobot_sieve.select(v2, 0.5, method=method, encoder=MeanColours())
    assert set(selection.table["verdict"].to_pylist()) == {None}
    assert "3 episodes" in lerobot_sieve.verify(selection.write(tmp_path / "out"))
