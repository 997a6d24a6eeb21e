"""How LeRobot v3.0 and v2.1 differ: the names of files, how many episodes share one, and the form of the metadata."""

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import chain
from math import ceil
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from lerobot_sieve.dataset.columns import from_numpy, from_text_lists, from_texts, table_of
from lerobot_sieve.dataset.paths import V2_DATA, V2_VIDEO, V3_DATA, V3_VIDEO
from lerobot_sieve.dataset.reading.camera_stats import MOMENTS, Stats
from lerobot_sieve.dataset.templates import Template
from lerobot_sieve.support.json_types import JsonObject

# These three are lerobot's defaults.
FILES_PER_CHUNK = 1000
MAX_DATA_MB = 100
MAX_VIDEO_MB = 200
MAX_VIDEO_SECONDS = 1000  # Later than this, float32 cannot place a frame within the reader's tolerance.
# What pandas needs to take the text as the index.
TASKS_AS_INDEX = {
    "index_columns": ["task"],
    "column_indexes": [],
    "columns": [
        {"name": name, "field_name": name, "pandas_type": pandas_type, "numpy_type": numpy_type, "metadata": None}
        for name, pandas_type, numpy_type in (("task_index", "int64", "int64"), ("task", "unicode", "object"))
    ],
}


@dataclass(frozen=True, slots=True)
class Placed:
    """An episode once written. Its rows and all its videos have one file number, which starVLA relies on."""

    tasks: list[str]
    length: int
    file_number: int
    first_frames: dict[str, int]  # By camera, within its file.
    extras: JsonObject


@dataclass(frozen=True)
class Contents:
    fps: float
    tasks: list[str]
    video_keys: list[str]
    episodes: list[Placed]
    episode_stats: dict[str, Stats]


@dataclass(frozen=True)
class Layout:
    data_path: str
    video_path: str
    shares_files: bool
    write_metadata: Callable[[Path, Contents], JsonObject]  # Gives its own entries of info.json.

    @property
    def can_spare_frames(self) -> bool:
        """Where episodes share a video, each has a time range in it, which need not begin at a keyframe."""
        return self.shares_files

    def file(self, number: int, camera: str | None = None) -> str:
        chunk, within = divmod(number, FILES_PER_CHUNK)
        template = Template(self.data_path if camera is None else self.video_path)
        return template.fill(chunk_index=chunk, file_index=within, episode_index=number, video_key=camera or "")


def _write_v3_metadata(meta: Path, contents: Contents) -> JsonObject:
    tasks = table_of({"task_index": np.arange(len(contents.tasks)), "task": from_texts(contents.tasks)})
    pq.write_table(tasks.replace_schema_metadata({"pandas": json.dumps(TASKS_AS_INDEX)}), meta / "tasks.parquet")
    (meta / "episodes/chunk-000").mkdir(parents=True)
    pq.write_table(_episode_table(contents), meta / "episodes/chunk-000/file-000.parquet")
    return {"data_files_size_in_mb": MAX_DATA_MB, "video_files_size_in_mb": MAX_VIDEO_MB}


def _episode_table(contents: Contents) -> pa.Table:
    episodes = contents.episodes
    lengths = np.array([episode.length for episode in episodes])
    chunks, files = np.divmod([episode.file_number for episode in episodes], FILES_PER_CHUNK)
    columns: dict[str, pa.Array | np.ndarray] = {
        "episode_index": np.arange(len(episodes)),
        "tasks": from_text_lists([episode.tasks for episode in episodes]),
        "length": lengths,
        "data/chunk_index": chunks,
        "data/file_index": files,
        "dataset_from_index": np.cumsum(lengths) - lengths,
        "dataset_to_index": np.cumsum(lengths),
    }
    for camera in contents.video_keys:
        first_frames = np.array([episode.first_frames[camera] for episode in episodes])
        columns[f"videos/{camera}/chunk_index"] = chunks
        columns[f"videos/{camera}/file_index"] = files
        # From counts of frames, since summed seconds drift past the reader's tolerance.
        columns[f"videos/{camera}/from_timestamp"] = first_frames / contents.fps
        columns[f"videos/{camera}/to_timestamp"] = (first_frames + lengths) / contents.fps
    for key, stats in contents.episode_stats.items():
        for name, values in stats.items():
            columns[f"stats/{key}/{name}"] = from_numpy(values, unwrap=False)
    columns["meta/episodes/chunk_index"] = np.zeros_like(lengths)
    columns["meta/episodes/file_index"] = np.zeros_like(lengths)
    for name in dict.fromkeys(chain.from_iterable(episode.extras for episode in episodes)):
        columns[name] = _extra_column([episode.extras.get(name) for episode in episodes])
    return table_of(columns)


def _extra_column(values: list[Any]) -> pa.Array | np.ndarray:
    """JSON lines can mix types, and hold what parquet cannot. Such a field becomes JSON text."""
    if all(type(value) is int and abs(value) < 2**63 for value in values):
        return np.array(values)  # The usual case, for which pyarrow would import pandas.
    try:
        column = pa.array(values)
        pq.write_table(pa.table({"values": column}), pa.BufferOutputStream())
    except (pa.ArrowException, OverflowError):
        return from_texts([json.dumps(value, ensure_ascii=False) for value in values])
    return column


def _write_v2_metadata(meta: Path, contents: Contents) -> JsonObject:
    count = len(contents.episodes)
    tasks = ({"task_index": index, "task": task} for index, task in enumerate(contents.tasks))
    _write_lines(meta / "tasks.jsonl", tasks)
    _write_lines(meta / "episodes.jsonl", (_v2_entry(contents, index) for index in range(count)))
    _write_lines(meta / "episodes_stats.jsonl", (_v2_stats(contents, index) for index in range(count)))
    return {"total_videos": count * len(contents.video_keys), "total_chunks": ceil(count / FILES_PER_CHUNK)}


def _v2_entry(contents: Contents, index: int) -> JsonObject:
    episode = contents.episodes[index]
    return {"episode_index": index, "tasks": episode.tasks, "length": episode.length, **episode.extras}


def _v2_stats(contents: Contents, index: int) -> JsonObject:
    by_column = {}
    for key, stats in contents.episode_stats.items():
        by_column[key] = {name: stats[name][index].tolist() for name in MOMENTS}
    return {"episode_index": index, "stats": by_column}


def _write_lines(path: Path, records: Iterable[JsonObject]) -> None:
    with path.open("w", encoding="utf-8") as file:
        for record in records:
            file.write(json.dumps(record, default=str) + "\n")


LAYOUTS = {
    "v3.0": Layout(V3_DATA, V3_VIDEO, shares_files=True, write_metadata=_write_v3_metadata),
    "v2.1": Layout(V2_DATA, V2_VIDEO, shares_files=False, write_metadata=_write_v2_metadata),
}
