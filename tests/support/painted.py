"""Small datasets with each episode's and frame's number painted into its pixels, and a plain reader of them."""

import io
import json
from pathlib import Path

import av
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from PIL import Image

FPS, SIDE, CAMERA = 10, 64, "observation.images.top"
LENGTHS = (23, 31, 20, 26, 24, 29)
TASKS = ("fold the towel", "hang the towel")
NAMES = ["x", "y", "gripper"]
STANDARD = ("timestamp", "frame_index", "episode_index", "index", "task_index")
# If a picture is only one coding block wide, x265 differs from run to run and sometimes garbles it. Hence the `ctu`.
CLOSED_HEVC = ("libx265", {"g": "16", "x265-params": "log-level=none:open-gop=0:scenecut=0:ctu=16"})
CODECS = {
    "h264": ("libx264", {"g": "2"}),
    "long GOP with B-frames": ("libx264", {"g": "16", "bf": "3", "x264-params": "b-adapt=0:scenecut=0"}),
    "open GOP": ("libx264", {"g": "8", "bf": "3", "x264-params": "open-gop=1:b-adapt=0:scenecut=0"}),
    "intra refresh": ("libx264", {"g": "8", "bf": "0", "x264-params": "intra-refresh=1:scenecut=0"}),
    "hevc": ("libx265", {"g": "8", "preset": "ultrafast", "x265-params": "log-level=none"}),
    "av1": ("libsvtav1", {"g": "12", "preset": "8", "qp": "4"}),
    "vp9": ("libvpx-vp9", {"g": "10", "cpu-used": "8"}),
    "mpeg4": ("mpeg4", {"g": "12"}),
}


def paint(episode, frame):
    bits = np.unpackbits(np.array([episode, frame], np.uint8)).reshape(4, 4, 1)
    return np.kron(bits * [200, 180, 160] + 25, np.ones((SIDE // 4, SIDE // 4, 1))).astype(np.uint8)


def numbers_in(picture):
    return tuple(np.packbits(picture[SIDE // 8 :: SIDE // 4, SIDE // 8 :: SIDE // 4, 0].ravel() > 125).tolist())


def motion(episode, length):
    progress = np.linspace(0, 1, length)
    closed = (progress > 0.3) & (progress < 0.7)
    return np.c_[progress * (1 + episode / 10), np.sin(3 * progress + episode / 9), closed].astype(np.float32)


def features(camera_dtype="video"):
    vector = {"dtype": "float32", "shape": (3,), "names": NAMES}
    camera = {"dtype": camera_dtype, "shape": (SIDE, SIDE, 3), "names": ["height", "width", "channels"]}
    return {CAMERA: camera, "observation.state": vector, "action": vector}


def record_with_lerobot(root, camera_dtype="video"):
    from lerobot.configs.video import RGBEncoderConfig
    from lerobot.datasets.lerobot_dataset import LeRobotDataset

    others = {
        "next.done": {"dtype": "bool", "shape": (1,), "names": None},
        "observation.grid": {"dtype": "float32", "shape": (2, 3), "names": None},
        "note": {"dtype": "string", "shape": (1,), "names": None},
    }
    options = {"use_videos": camera_dtype == "video", "rgb_encoder": RGBEncoderConfig(crf=4, preset=8)}
    dataset = LeRobotDataset.create("me/towels", FPS, features(camera_dtype) | others, root=root, **options)
    for episode, length in enumerate(LENGTHS):
        for frame, state in enumerate(motion(episode, length)):
            row = {CAMERA: paint(episode, frame), "observation.state": state, "action": state + 1, "note": f"n{frame}"}
            row |= {"next.done": np.array([frame == length - 1]), "observation.grid": np.stack([state, -state])}
            dataset.add_frame(row | {"task": TASKS[episode % 2]})
        dataset.save_episode()
    dataset.finalize()
    return root


def write_video(path, pictures, codec="h264", fps=FPS, pixels="yuv420p"):
    path.parent.mkdir(parents=True, exist_ok=True)
    name, options = CODECS[codec]
    with av.open(str(path), "w") as container:
        stream = container.add_stream(name, fps, options=options)
        stream.height, stream.width, stream.pix_fmt = *pictures[0].shape[:2], pixels
        for picture in pictures:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, format="rgb24")))
        container.mux(stream.encode(None))


def rows_of(episode, length, first_row):
    state, frames = motion(episode, length), np.arange(length)
    columns = {"observation.state": list(state), "action": list(state + 1), "timestamp": np.float32(frames / FPS)}
    numbers = {"frame_index": frames, "episode_index": frames * 0 + episode, "index": frames + first_row}
    return pa.table(columns | numbers | {"task_index": frames * 0 + episode % 2})


def write_info(root, version, lengths, data_path, video_path):
    standard = {name: {"dtype": "float32" if name == "timestamp" else "int64", "shape": [1]} for name in STANDARD}
    info = {"codebase_version": version, "fps": FPS, "chunks_size": 1000, "features": features() | standard}
    totals = {"total_episodes": len(lengths), "total_frames": int(sum(lengths)), "total_tasks": 2}
    (root / "meta").mkdir(parents=True)
    (root / "data/chunk-000").mkdir(parents=True)
    (root / "meta/info.json").write_text(json.dumps(info | totals | {"data_path": data_path, "video_path": video_path}))


def write_v2(root, lengths=LENGTHS, codecs=("h264",)):
    data = "data/chunk-{episode_chunk:03d}/episode_{episode_index:06d}.parquet"
    write_info(
        root, "v2.1", lengths, data, "videos/chunk-{episode_chunk:03d}/{video_key}/episode_{episode_index:06d}.mp4"
    )
    episodes = [{"episode_index": e, "tasks": [TASKS[e % 2]], "length": int(n)} for e, n in enumerate(lengths)]
    write_lines(root / "meta/episodes.jsonl", episodes)
    write_lines(root / "meta/tasks.jsonl", [{"task_index": at, "task": task} for at, task in enumerate(TASKS)])
    for episode, length in enumerate(lengths):
        pq.write_table(rows_of(episode, length, sum(lengths[:episode])), v2_rows(root, episode))
        write_video(v2_video(root, episode), [paint(episode, f) for f in range(length)], codecs[episode % len(codecs)])
    return root


def write_v3(root, lengths=LENGTHS, codecs=("h264",), per_file=3):
    """Unlike lerobot's writer, this encodes each file as one stream, so episodes start between keyframes."""
    import pandas as pd

    data = "data/chunk-{chunk_index:03d}/file-{file_index:03d}.parquet"
    write_info(root, "v3.0", lengths, data, "videos/{video_key}/chunk-{chunk_index:03d}/file-{file_index:03d}.mp4")
    pd.DataFrame({"task_index": [0, 1]}, index=TASKS).to_parquet(root / "meta/tasks.parquet")
    records = []
    for file, first in enumerate(range(0, len(lengths), per_file)):
        own = range(first, min(first + per_file, len(lengths)))
        rows = pa.concat_tables(rows_of(e, lengths[e], sum(lengths[:e])) for e in own)
        pq.write_table(rows, root / f"data/chunk-000/file-{file:03d}.parquet")
        pictures = [paint(e, frame) for e in own for frame in range(lengths[e])]
        write_video(root / f"videos/{CAMERA}/chunk-000/file-{file:03d}.mp4", pictures, codecs[file % len(codecs)])
        for e in own:
            start, video = sum(lengths[first:e]), f"videos/{CAMERA}"
            place = {f"{part}/{key}_index": n for part in ("data", video) for key, n in (("chunk", 0), ("file", file))}
            times = {f"{video}/from_timestamp": start / FPS, f"{video}/to_timestamp": (start + lengths[e]) / FPS}
            records.append({"episode_index": e, "tasks": [TASKS[e % 2]], "length": int(lengths[e])} | place | times)
    episode_table(root).parent.mkdir(parents=True)
    pq.write_table(pa.Table.from_pylist(records), episode_table(root))
    return root


def v2_rows(root, episode):
    return root / f"data/chunk-000/episode_{episode:06d}.parquet"


def v2_video(root, episode):
    return root / f"videos/chunk-000/{CAMERA}/episode_{episode:06d}.mp4"


def episode_table(root):
    return root / "meta/episodes/chunk-000/file-000.parquet"


def write_lines(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))


def read_lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def edit_json(path, change):
    value = json.loads(path.read_text())
    change(value)
    path.write_text(json.dumps(value))


def edit_table(path, change):
    pq.write_table(change(pq.read_table(path)), path)


def set_column(path, name, change):
    edit_table(path, lambda t: t.set_column(t.column_names.index(name), name, pa.array(change(t[name].to_pylist()))))


def all_rows(root):
    return [row for path in sorted(Path(root).glob("data/*/*.parquet")) for row in pq.read_table(path).to_pylist()]


def all_pictures(root, camera=CAMERA):
    """Every frame that the dataset's files hold, in order, whatever its metadata says."""
    paths = sorted(path for path in Path(root).glob("videos/**/*.mp4") if camera in path.parts)
    if not paths:
        return [np.asarray(Image.open(io.BytesIO(row[camera]["bytes"]))) for row in all_rows(root)]
    return [frame.to_ndarray(format="rgb24") for path in paths for frame in av.open(str(path)).decode(video=0)]


def contents(root):
    """What a trainer would see: each row's motion, prompt and the numbers in its picture."""
    root = Path(root)
    if (root / "meta/tasks.jsonl").exists():
        tasks = [record["task"] for record in read_lines(root / "meta/tasks.jsonl")]
    else:
        tasks = list(pq.read_table(root / "meta/tasks.parquet").to_pandas().index)
    pairs = zip(all_rows(root), all_pictures(root), strict=True)
    return [(row["action"], tasks[row["task_index"]], numbers_in(picture)) for row, picture in pairs]


def expected_contents(episodes, lengths=LENGTHS):
    return [
        ((state + 1).tolist(), TASKS[episode % 2], (episode, frame))
        for episode in episodes
        for frame, state in enumerate(motion(episode, lengths[episode]))
    ]


def snapshot(root):
    return {path.relative_to(root).as_posix(): path.read_bytes() for path in Path(root).rglob("*") if path.is_file()}


class MeanColours:
    """An encoder of one's own, which counts what it is given."""

    cache_key = "mean colours"

    def __init__(self):
        self.clips = 0

    def encode(self, clips):
        self.clips += len(clips)
        return clips[:, :, ::8, ::8].mean(axis=(1, 4)).reshape(len(clips), -1)
