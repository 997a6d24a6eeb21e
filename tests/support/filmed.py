"""Datasets whose videos and rows are laid out on purpose, and what lerobot reads from them."""

from dataclasses import dataclass
from fractions import Fraction

import av
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from tests.support import painted
from tests.support.painted import CAMERA, FPS

TICKS_A_SECOND = 90_000
BACKENDS = ("pyav", "torchcodec")


@dataclass
class Take:
    """An episode: the rows' timestamps, and its range in the video's seconds."""

    times: np.ndarray
    start: float = 0.0
    end: float = 0.0
    file: int = 0


def write_film(path, numbers, seconds, codec="h264", rate=FPS):
    """Frames that show these (episode, frame) numbers at these times."""
    path.parent.mkdir(parents=True, exist_ok=True)
    name, options = painted.CODECS[codec]
    with av.open(str(path), "w", options={"movie_timescale": str(TICKS_A_SECOND)}) as container:
        stream = container.add_stream(name, rate, options=options)
        stream.height = stream.width = painted.SIDE
        stream.codec_context.time_base = stream.time_base = Fraction(1, TICKS_A_SECOND)
        packets = []
        for shown, second in zip(numbers, seconds, strict=True):
            frame = av.VideoFrame.from_ndarray(painted.paint(*shown), format="rgb24")
            frame.pts = round(second * TICKS_A_SECOND)
            frame.time_base = Fraction(1, TICKS_A_SECOND)
            packets += stream.encode(frame)
        for packet in packets + stream.encode(None):
            packet.duration = round(TICKS_A_SECOND / rate)
            container.mux(packet)


def video_file(root, file=0):
    return root / f"videos/{CAMERA}/chunk-000/file-{file:03d}.mp4"


def write_rows(root, takes):
    """All of a v3.0 dataset but its videos."""
    lengths = [len(take.times) for take in takes]
    data = "data/chunk-{chunk_index:03d}/file-{file_index:03d}.parquet"
    video = "videos/{video_key}/chunk-{chunk_index:03d}/file-{file_index:03d}.mp4"
    painted.write_info(root, "v3.0", lengths, data, video)
    pd.DataFrame({"task_index": [0, 1]}, index=painted.TASKS).to_parquet(root / "meta/tasks.parquet")
    tables, records = [], []
    for episode, take in enumerate(takes):
        first_row = sum(lengths[:episode])
        rows = painted.rows_of(episode, lengths[episode], first_row)
        tables.append(rows.set_column(2, "timestamp", pa.array(np.float32(take.times))))
        place = {"chunk_index": 0, "file_index": take.file, "from_timestamp": take.start, "to_timestamp": take.end}
        records.append(
            {"episode_index": episode, "tasks": [painted.TASKS[episode % 2]], "length": lengths[episode]}
            | {"dataset_from_index": first_row, "dataset_to_index": first_row + lengths[episode]}
            | {"data/chunk_index": 0, "data/file_index": 0}
            | {f"videos/{CAMERA}/{name}": value for name, value in place.items()}
        )
    pq.write_table(pa.concat_tables(tables), root / "data/chunk-000/file-000.parquet")
    painted.episode_table(root).parent.mkdir(parents=True)
    pq.write_table(pa.Table.from_pylist(records), painted.episode_table(root))
    return root


def installed_backends():
    """torchcodec needs a system FFmpeg."""
    from lerobot.utils.import_utils import get_safe_default_video_backend

    return BACKENDS if get_safe_default_video_backend() == "torchcodec" else BACKENDS[:1]


def numbers_of(item, camera=CAMERA):
    return painted.numbers_in(item[camera].permute(1, 2, 0).numpy() * 255)


def read_by_lerobot(root, backend="pyav"):
    """For each episode, what its rows show; None for a row that lerobot cannot read. Rows are read out of order."""
    from lerobot.datasets.lerobot_dataset import LeRobotDataset
    from lerobot.datasets.video_utils import FrameTimestampError

    dataset = LeRobotDataset("local/dataset", root=root, video_backend=backend)
    shown = [None] * len(dataset)
    for row in np.random.default_rng(0).permutation(len(dataset)).tolist():
        try:
            shown[row] = numbers_of(dataset[row])
        except FrameTimestampError:
            continue
    return [shown[episode["dataset_from_index"] : episode["dataset_to_index"]] for episode in dataset.meta.episodes]
