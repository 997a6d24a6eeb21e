"""Write episodes as a LeRobot dataset: first their rows and videos, then the metadata that describes them."""

import json
from collections.abc import Iterable
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from lerobot_sieve.dataset.columns import STANDARD_COLUMNS, table_of
from lerobot_sieve.dataset.features import Feature, Features, camera_keys
from lerobot_sieve.dataset.reading.camera_stats import Stats
from lerobot_sieve.dataset.stores.folder import check_name
from lerobot_sieve.dataset.writing import layouts
from lerobot_sieve.dataset.writing.blueprint import Blueprint, OutgoingEpisode
from lerobot_sieve.dataset.writing.camera_stats import pooled_camera_stats
from lerobot_sieve.dataset.writing.layouts import LAYOUTS, Contents, Placed
from lerobot_sieve.dataset.writing.shards import Shard
from lerobot_sieve.dataset.writing.stats import ColumnStats, FinishedStats
from lerobot_sieve.support.json_types import JsonObject
from lerobot_sieve.support.progress import track
from lerobot_sieve.video.copy import declared_facts

SOURCE_TIMESTAMPS = "meta/sieve/source_timestamps.parquet"


def write_dataset(folder: Path, blueprint: Blueprint, episodes: Iterable[OutgoingEpisode], version: str) -> None:
    with closing(DatasetWriter(folder, blueprint, version)) as writer:
        for episode in track(episodes, "Writing episodes", blueprint.episode_count):
            writer.add(episode)
    writer.write_metadata()


class DatasetWriter:
    def __init__(self, folder: Path, blueprint: Blueprint, version: str) -> None:
        self._folder = folder
        self._blueprint = blueprint
        self._version = version
        self._layout = LAYOUTS[version]
        self._shard = Shard(folder, self._layout, blueprint, number=0)
        self._placed: list[Placed] = []
        self._frames = 0
        self._source_timestamps: list[pa.Table] = []
        self._column_stats: dict[str, ColumnStats] = {}
        self._camera_stats: dict[str, list[Stats | None]] = {key: [] for key in camera_keys(blueprint.features)}
        self._video_facts: dict[str, JsonObject] = {}

    def add(self, episode: OutgoingEpisode) -> None:
        standard = self._standard_columns(episode)
        columns = episode.columns | standard
        rows = table_of(columns)
        if not self._shard.has_room_for(episode.clips):
            self._shard.close()
            self._shard = Shard(self._folder, self._layout, self._blueprint, self._shard.number + 1)
        if not episode.is_human and not self._video_facts:
            self._video_facts = {key: declared_facts(clip, self._blueprint.fps) for key, clip in episode.clips.items()}
        placed = Placed(
            tasks=self._listed_tasks(episode),
            length=len(rows),
            file_number=self._shard.number,
            first_frames={key: self._shard.frames_of(key) + episode.spare_frames.get(key, 0) for key in episode.clips},
            extras=episode.extras,
        )
        self._placed.append(placed)
        self._shard.append(rows, episode.clips)
        self._frames += len(rows)
        if episode.source_timestamps is not None:
            place = {name: standard[name] for name in ("episode_index", "frame_index")}
            self._source_timestamps.append(table_of(place | {"timestamp": episode.source_timestamps.astype(float)}))
        self._count_in_stats(episode, columns)

    def close(self) -> None:
        self._shard.close()

    def write_metadata(self) -> None:
        meta = self._folder / "meta"
        meta.mkdir(exist_ok=True)
        self._write_side_files()
        stats = self._finished_stats()
        totals = {name: _as_lists(finished.of_dataset) for name, finished in stats.items()}
        (meta / "stats.json").write_text(json.dumps(totals, indent=1), encoding="utf-8")
        contents = Contents(
            fps=self._blueprint.fps,
            tasks=self._blueprint.tasks,
            video_keys=list(self._video_facts),
            episodes=self._placed,
            episode_stats={name: finished.of_episodes for name, finished in stats.items() if self._can_pool(name)},
        )
        info = self._info(self._layout.write_metadata(meta, contents))
        (meta / "info.json").write_text(json.dumps(info, indent=4), encoding="utf-8")

    def _standard_columns(self, episode: OutgoingEpisode) -> dict[str, np.ndarray]:
        frames = np.arange(len(episode.task_indices))
        return {
            "timestamp": (frames / self._blueprint.fps).astype(np.float32),
            "frame_index": frames,
            "episode_index": np.full_like(frames, len(self._placed)),
            "index": frames + self._frames,
            "task_index": episode.task_indices.astype(np.int64),
        }

    def _listed_tasks(self, episode: OutgoingEpisode) -> list[str]:
        own = [self._blueprint.tasks[index] for index in dict.fromkeys(episode.task_indices.tolist())]
        return list(dict.fromkeys([*episode.filed_under, *own]))

    def _count_in_stats(self, episode: OutgoingEpisode, columns: dict[str, np.ndarray | pa.Array]) -> None:
        for name, values in columns.items():
            if not isinstance(values, np.ndarray) or not values.size:
                continue
            if name not in self._column_stats:
                self._column_stats[name] = ColumnStats(self._folder, self._blueprint.placeholders.get(name))
            self._column_stats[name].add(values, episode.is_human)
        for camera, of_episodes in self._camera_stats.items():
            of_episodes.append(episode.camera_stats.get(camera))

    def _write_side_files(self) -> None:
        for name, content in self._blueprint.files.items():
            path = self._folder / check_name(name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
        if self._source_timestamps:
            path = self._folder / SOURCE_TIMESTAMPS
            path.parent.mkdir(exist_ok=True)
            pq.write_table(pa.concat_tables(self._source_timestamps), path)

    def _finished_stats(self) -> dict[str, FinishedStats]:
        finished = {name: stats.finish() for name, stats in self._column_stats.items()}
        for camera, of_episodes in self._camera_stats.items():
            if any(of_episodes):
                finished[camera] = pooled_camera_stats(of_episodes)
        return finished

    def _can_pool(self, name: str) -> bool:
        """When lerobot pools episodes' statistics, it takes anything with "image" in its name for a picture."""
        return name in self._camera_stats or "image" not in name

    def _info(self, layout_entries: JsonObject) -> JsonObject:
        return {
            "codebase_version": self._version,
            "robot_type": None,
            "total_episodes": len(self._placed),
            "total_frames": self._frames,
            "total_tasks": len(self._blueprint.tasks),
            "chunks_size": layouts.FILES_PER_CHUNK,
            **layout_entries,
            "fps": self._blueprint.fps,
            "splits": {"train": f"0:{len(self._placed)}"},
            "data_path": self._layout.data_path,
            "video_path": self._layout.video_path if self._video_facts else None,
            **self._blueprint.info,
            "features": {name: feature.to_json() for name, feature in self._features().items()},
        }

    def _features(self) -> Features:
        features = dict(self._blueprint.features)
        for camera, facts in self._video_facts.items():
            features[camera] = _with_video_facts(features[camera], facts)
        for name in STANDARD_COLUMNS:
            # Whatever else the source says of one, such as `fps`, stays: lerobot merges only features that are equal.
            others = features[name].others if name in features else {}
            features[name] = Feature("float32" if name == "timestamp" else "int64", others=others)
        return features


def _as_lists(stats: Stats) -> JsonObject:
    return {name: values.tolist() for name, values in stats.items()}


def _with_video_facts(camera: Feature, facts: JsonObject) -> Feature:
    declared = {key: value for key, value in camera.info.items() if not key.startswith("audio.")}
    if not declared.keys() & {"is_depth_map", "video.is_depth_map"}:
        declared = {"video.is_depth_map": False} | declared
    return replace(camera, info=declared | facts)
