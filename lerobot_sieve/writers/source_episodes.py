"""Carry a source's episodes to the writer with nothing lost."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
import pyarrow as pa

from lerobot_sieve.errors import SieveError
from lerobot_sieve.sources.columns import to_numpy
from lerobot_sieve.sources.dataset import Dataset, Episode
from lerobot_sieve.sources.features import Features, camera_keys
from lerobot_sieve.sources.side_files import Stats, stored_camera_stats
from lerobot_sieve.threads import thread_map
from lerobot_sieve.video.clip import Clip, read_clip
from lerobot_sieve.video.encode import standing_alone
from lerobot_sieve.video.pictures import image_frames, to_arrays
from lerobot_sieve.writers.blueprint import OutgoingEpisode
from lerobot_sieve.writers.stats import picture_stats

SOURCE_TIMESTAMP = "sieve.source_timestamp"
MEASURED_FRAMES = 400


class SourceEpisodes:
    """`dataset` has been inspected, and holds just the episodes to write."""

    def __init__(self, dataset: Dataset) -> None:
        self.dataset = dataset
        self.tasks = [text for _, text in sorted(dataset.tasks.items())]
        self._task_numbers = np.array(sorted(dataset.tasks))
        self._number_of_text = {text: number for number, text in reversed(list(enumerate(self.tasks)))}
        self._stored_stats = stored_camera_stats(dataset, camera_keys(dataset.features))
        self._columns = [name for name, feature in dataset.features.items() if feature["dtype"] != "video"]
        is_off_grid = any(episode.times is not None for episode in dataset.episodes)
        self._adds_timestamps = is_off_grid and SOURCE_TIMESTAMP not in dataset.features

    @cached_property
    def features(self) -> Features:
        added = {SOURCE_TIMESTAMP: {"dtype": "float64", "shape": [1], "names": None}} if self._adds_timestamps else {}
        return self.dataset.features | added

    def __iter__(self) -> Iterator[OutgoingEpisode]:
        rows = self.dataset.rows([*self._columns, "task_index", "timestamp"])
        # Reading packets is mostly Python, where a second thread only contends. Decoding and encoding are not.
        return thread_map(lambda read: self._outgoing(*read), thread_map(self._with_clips, rows, workers=1))

    def _with_clips(self, read: tuple[Episode, pa.Table]) -> tuple[Episode, pa.Table, dict[str, Clip]]:
        return *read, {key: read_clip(self.dataset.span(read[0], key)) for key in self.dataset.video_keys}

    def _outgoing(self, episode: Episode, table: pa.Table, stored_clips: dict[str, Clip]) -> OutgoingEpisode:
        dataset = self.dataset
        columns = {name: dataset.conformed(episode, name, table[name]) for name in self._columns}
        for name, values in columns.items():
            # GR00T's annotation columns point into the task list too.
            if name.startswith("annotation.") and isinstance(values, np.ndarray) and values.dtype.kind in "iu":
                columns[name] = self._renumbered(values)
        if self._adds_timestamps:
            stored = to_numpy(table["timestamp"]) if "timestamp" in table.column_names else None
            columns[SOURCE_TIMESTAMP] = (
                np.arange(episode.length) / dataset.fps if stored is None else stored.astype(float).ravel()
            )
        indices = to_numpy(table["task_index"]) if "task_index" in table.column_names else None
        tasks = (
            np.full(episode.length, self._number_of_text[episode.task])
            if indices is None
            else self._renumbered(indices)
        )
        clips = {key: standing_alone(clip, dataset.fps) for key, clip in stored_clips.items()}
        stats = {
            key: stats
            for key in camera_keys(dataset.features)
            if (
                stats := self._stored_stats.get((episode.index, key))
                or self._measured(episode, key, clips.get(key, columns.get(key)))
            )
        }
        return OutgoingEpisode(
            tasks.ravel(), columns, clips, stats, episode.extras | {"sieve.source_episode_index": episode.index}
        )

    def _renumbered(self, indices: np.ndarray) -> np.ndarray:
        numbers = np.searchsorted(self._task_numbers, indices).clip(max=len(self.tasks) - 1)
        return np.where(self._task_numbers[numbers] == indices, numbers, indices).astype(indices.dtype)

    def _measured(self, episode: Episode, key: str, footage: Clip | pa.Array) -> Stats | None:
        info = self.dataset.features[key].get("info") or {}
        if info.get("is_depth_map") or info.get("video.is_depth_map"):
            return None  # Depth is not on the scale of colour, and lerobot loads it without statistics.
        count = max(1, min(8, MEASURED_FRAMES // len(self.dataset.episodes)))
        rows = np.unique(np.linspace(0, episode.length - 1, count).astype(int))
        if isinstance(footage, Clip):
            frames = footage.frames(rows)
        else:
            frames = image_frames([footage[row]["bytes"].as_py() for row in rows.tolist()])
        try:
            return picture_stats(to_arrays(frames))
        except SieveError as error:
            raise SieveError(f"Episode {episode.index}: {error}. Leave it out with --exclude_episodes.") from error
