"""Write episodes as a LeRobot dataset."""

import json
from collections.abc import Iterable
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from lerobot_sieve.dataset.columns import is_image, table_of
from lerobot_sieve.dataset.features import Feature, Features, camera_keys
from lerobot_sieve.dataset.reading.camera_stats import Stats
from lerobot_sieve.dataset.stores.folder import check_name
from lerobot_sieve.dataset.writing import layouts
from lerobot_sieve.dataset.writing.blueprint import Blueprint, OutgoingEpisode
from lerobot_sieve.dataset.writing.camera_stats import pooled_camera_stats
from lerobot_sieve.dataset.writing.layouts import LAYOUTS, Contents, Layout, Placed
from lerobot_sieve.dataset.writing.stats import ColumnStats
from lerobot_sieve.support.progress import track
from lerobot_sieve.video.copy import VideoFile, declared_facts

SOURCE_TIMESTAMPS = "meta/sieve/source_timestamps.parquet"
STANDARD_FEATURES = {
    name: Feature("float32" if name == "timestamp" else "int64")
    for name in ("timestamp", "frame_index", "episode_index", "index", "task_index")
}


class Shard:
    """One parquet file, and one video file for each camera. They are complete once `files` is closed."""

    def __init__(
        self,
        folder: Path,
        layout: Layout,
        number: int,
        rows: pa.Table,
        first: OutgoingEpisode,
        blueprint: Blueprint,
        files: ExitStack,
    ) -> None:
        self.number = number
        self.fps = blueprint.fps
        self.frames = 0
        self._data_bytes = 0
        path = folder / layout.file(number)
        path.parent.mkdir(parents=True, exist_ok=True)
        # Only images are described for `datasets`: its own description of lists is one that older versions reject.
        images = {field.name: {"_type": "Image"} for field in rows.schema if is_image(field.type)}
        metadata = {"huggingface": json.dumps({"info": {"features": images}})} if images else None
        self._rows = files.enter_context(
            pq.ParquetWriter(path, rows.schema.with_metadata(metadata or {}), use_dictionary=False)
        )
        self._videos = {}
        for key, clip in first.clips.items():
            video = VideoFile(folder / layout.file(number, key), clip, self.fps, blueprint.leads.get(key, 0))
            self._videos[key] = files.enter_context(closing(video))

    def takes(self, episode: OutgoingEpisode) -> bool:
        is_short = (self.frames + len(episode.task_indices)) / self.fps <= layouts.MAX_VIDEO_SECONDS
        return self._data_bytes < layouts.MAX_DATA_MB * 2**20 and all(
            is_short and video.size < layouts.MAX_VIDEO_MB * 2**20 and video.takes(episode.clips[key])
            for key, video in self._videos.items()
        )

    def append(self, rows: pa.Table, episode: OutgoingEpisode) -> None:
        self._rows.write_table(rows)
        for key, video in self._videos.items():
            video.append(episode.clips[key])
        self.frames += len(rows)
        self._data_bytes += rows.nbytes


class DatasetWriter:
    def __init__(self, folder: Path, blueprint: Blueprint, version: str, files: ExitStack) -> None:
        self.folder = folder
        self.blueprint = blueprint
        self.version = version
        self.layout = LAYOUTS[version]
        self._files = files
        self._source_timestamps: list[pa.Table] = []
        self._shard: Shard | None = None
        self._placed: list[Placed] = []
        self._frames = 0
        self._numeric: dict[str, ColumnStats] = {}
        self._cameras: dict[str, list[Stats | None]] = {key: [] for key in camera_keys(blueprint.features)}
        self._video_facts: dict[str, dict[str, Any]] = {}

    def add(self, episode: OutgoingEpisode) -> None:
        blueprint, shard = self.blueprint, self._shard
        columns = episode.columns | _standard_columns(episode, len(self._placed), self._frames, blueprint.fps)
        rows = table_of(columns)
        if shard is None or not (self.layout.shares_files and shard.takes(episode)):
            self._files.close()
            number = shard.number + 1 if shard else 0
            shard = self._shard = Shard(self.folder, self.layout, number, rows, episode, blueprint, self._files)
        if not episode.is_human and not self._video_facts:
            self._video_facts = {key: declared_facts(clip, blueprint.fps) for key, clip in episode.clips.items()}
        tasks = [
            *episode.filed_under,
            *(blueprint.tasks[index] for index in dict.fromkeys(episode.task_indices.tolist())),
        ]
        self._placed.append(Placed(list(dict.fromkeys(tasks)), len(rows), shard.number, shard.frames, episode.extras))
        shard.append(rows, episode)
        self._frames += len(rows)
        if episode.source_timestamps is not None:
            place = {name: columns[name] for name in ("episode_index", "frame_index")}
            self._source_timestamps.append(table_of(place | {"timestamp": episode.source_timestamps.astype(float)}))
        for name, values in columns.items():
            if isinstance(values, np.ndarray) and values.size:
                if name not in self._numeric:
                    self._numeric[name] = ColumnStats(self.folder, blueprint.placeholders.get(name))
                self._numeric[name].add(values, episode.is_human)
        for key, stats in self._cameras.items():
            stats.append(episode.camera_stats.get(key))

    def write_metadata(self) -> None:
        blueprint, meta = self.blueprint, self.folder / "meta"
        meta.mkdir(exist_ok=True)
        for name, content in blueprint.files.items():
            (self.folder / check_name(name)).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_bytes(content)
        if self._source_timestamps:
            (self.folder / SOURCE_TIMESTAMPS).parent.mkdir(exist_ok=True)
            pq.write_table(pa.concat_tables(self._source_timestamps), self.folder / SOURCE_TIMESTAMPS)
        finished = {name: stats.finish() for name, stats in self._numeric.items()}
        finished |= {key: pooled for key, stats in self._cameras.items() if (pooled := pooled_camera_stats(stats))}
        totals = {
            name: {stat: value.tolist() for stat, value in total.items()} for name, (total, _) in finished.items()
        }
        (meta / "stats.json").write_text(json.dumps(totals, indent=1), encoding="utf-8")
        # When lerobot pools episodes, it takes anything with "image" in its name for a picture.
        by_episode = {
            name: each for name, (_, each) in finished.items() if name in self._cameras or "image" not in name
        }
        videos = {key: _with_video_facts(blueprint.features[key], facts) for key, facts in self._video_facts.items()}
        features = blueprint.features | videos | _standard_features(blueprint.features)
        info = {
            "codebase_version": self.version,
            "robot_type": None,
            "total_episodes": len(self._placed),
            "total_frames": self._frames,
            "total_tasks": len(blueprint.tasks),
            "chunks_size": layouts.FILES_PER_CHUNK,
            **self.layout.write_metadata(
                meta, Contents(blueprint.fps, blueprint.tasks, list(videos), self._placed, by_episode)
            ),
            "fps": blueprint.fps,
            "splits": {"train": f"0:{len(self._placed)}"},
            "data_path": self.layout.data_path,
            "video_path": self.layout.video_path if videos else None,
            **blueprint.info,
            "features": {name: feature.to_json() for name, feature in features.items()},
        }
        (meta / "info.json").write_text(json.dumps(info, indent=4), encoding="utf-8")


def write_dataset(folder: Path, blueprint: Blueprint, episodes: Iterable[OutgoingEpisode], version: str) -> None:
    with ExitStack() as files:
        writer = DatasetWriter(folder, blueprint, version, files)
        for episode in track(episodes, "Writing episodes", blueprint.episode_count):
            writer.add(episode)
    writer.write_metadata()


def _standard_columns(episode: OutgoingEpisode, number: int, first_row: int, fps: float) -> dict[str, np.ndarray]:
    frames = np.arange(len(episode.task_indices))
    return {
        "timestamp": (frames / fps).astype(np.float32),
        "frame_index": frames,
        "episode_index": np.full_like(frames, number),
        "index": frames + first_row,
        "task_index": episode.task_indices.astype(np.int64),
    }


def _standard_features(declared: Features) -> Features:
    """With whatever else the source says of them, such as `fps`: lerobot merges only features that are equal."""
    return {
        name: replace(feature, others=declared.get(name, feature).others) for name, feature in STANDARD_FEATURES.items()
    }


def _with_video_facts(feature: Feature, facts: dict[str, Any]) -> Feature:
    declared = {name: value for name, value in feature.info.items() if not name.startswith("audio.")}
    says_if_depth = declared.keys() & {"is_depth_map", "video.is_depth_map"}
    usual = {} if says_if_depth else {"video.is_depth_map": False}
    return replace(feature, info=usual | declared | facts)
