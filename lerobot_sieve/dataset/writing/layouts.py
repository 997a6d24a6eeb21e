"""How LeRobot v3.0 and v2.1 differ: the names of files, how many episodes share one, and the form of the metadata."""

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from lerobot_sieve.dataset.columns import from_numpy, from_text_lists, from_texts, table_of
from lerobot_sieve.dataset.reading.camera_stats import MOMENTS, Stats
from lerobot_sieve.dataset.reading.lerobot import V2_DATA, V2_VIDEO, V3_DATA, V3_VIDEO
from lerobot_sieve.dataset.templates import Template

FILES_PER_CHUNK = 1000
MAX_DATA_MB, MAX_VIDEO_MB = 100, 200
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
    first_frame: int  # Within those files.
    extras: dict[str, Any]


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
    write_metadata: Callable[[Path, Contents], dict[str, Any]]  # Gives its own entries of info.json.

    def file(self, number: int, camera: str | None = None) -> str:
        chunk, within = divmod(number, FILES_PER_CHUNK)
        template = Template(self.data_path if camera is None else self.video_path)
        return template.fill(chunk_index=chunk, file_index=within, episode_index=number, video_key=camera or "")


def _write_v3_metadata(meta: Path, contents: Contents) -> dict[str, Any]:
    tasks = table_of({"task_index": np.arange(len(contents.tasks)), "task": from_texts(contents.tasks)})
    pq.write_table(tasks.replace_schema_metadata({"pandas": json.dumps(TASKS_AS_INDEX)}), meta / "tasks.parquet")

    episodes = contents.episodes
    lengths, numbers, firsts = np.array([(e.length, e.file_number, e.first_frame) for e in episodes]).T
    chunks, files = np.divmod(numbers, FILES_PER_CHUNK)
    columns: dict[str, pa.Array | np.ndarray] = {
        "episode_index": np.arange(len(episodes)),
        "tasks": from_text_lists([episode.tasks for episode in episodes]),
        "length": lengths,
        "data/chunk_index": chunks,
        "data/file_index": files,
        "dataset_from_index": np.cumsum(lengths) - lengths,
        "dataset_to_index": np.cumsum(lengths),
    }
    for key in contents.video_keys:
        columns[f"videos/{key}/chunk_index"], columns[f"videos/{key}/file_index"] = chunks, files
        columns[f"videos/{key}/from_timestamp"] = firsts / contents.fps
        columns[f"videos/{key}/to_timestamp"] = (firsts + lengths) / contents.fps
    for key, stats in contents.episode_stats.items():
        columns |= {f"stats/{key}/{name}": from_numpy(values, unwrap=False) for name, values in stats.items()}
    columns["meta/episodes/chunk_index"] = columns["meta/episodes/file_index"] = np.zeros_like(lengths)
    for name in dict.fromkeys(name for episode in episodes for name in episode.extras):
        columns[name] = _extra_column([episode.extras.get(name) for episode in episodes])
    (meta / "episodes/chunk-000").mkdir(parents=True)
    pq.write_table(table_of(columns), meta / "episodes/chunk-000/file-000.parquet")
    return {"data_files_size_in_mb": MAX_DATA_MB, "video_files_size_in_mb": MAX_VIDEO_MB}


def _extra_column(values: list[Any]) -> pa.Array | np.ndarray:
    if all(type(value) is int and abs(value) < 2**63 for value in values):
        return np.array(values)
    try:
        column = pa.array(values)
        pq.write_table(pa.table({"values": column}), pa.BufferOutputStream())
    except (pa.ArrowException, OverflowError):  # JSON lines can mix types, and hold what parquet cannot.
        return from_texts([json.dumps(value, ensure_ascii=False) for value in values])
    return column


def _write_v2_metadata(meta: Path, contents: Contents) -> dict[str, Any]:
    def write(name: str, records: Iterable[dict[str, Any]]) -> None:
        with (meta / name).open("w", encoding="utf-8") as file:
            file.writelines(json.dumps(record, default=str) + "\n" for record in records)

    def stats_of(index: int) -> dict[str, Any]:
        return {
            key: {name: stats[name][index].tolist() for name in MOMENTS}
            for key, stats in contents.episode_stats.items()
        }

    numbered = list(enumerate(contents.episodes))
    write("tasks.jsonl", ({"task_index": index, "task": task} for index, task in enumerate(contents.tasks)))
    write(
        "episodes.jsonl", ({"episode_index": i, "tasks": e.tasks, "length": e.length, **e.extras} for i, e in numbered)
    )
    write("episodes_stats.jsonl", ({"episode_index": index, "stats": stats_of(index)} for index, _ in numbered))
    return {
        "total_videos": len(numbered) * len(contents.video_keys),
        "total_chunks": -(-len(numbered) // FILES_PER_CHUNK),
    }


LAYOUTS = {
    "v3.0": Layout(V3_DATA, V3_VIDEO, shares_files=True, write_metadata=_write_v3_metadata),
    "v2.1": Layout(V2_DATA, V2_VIDEO, shares_files=False, write_metadata=_write_v2_metadata),
}
