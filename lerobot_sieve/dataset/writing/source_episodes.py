"""Carry a source's episodes to the writer with nothing lost."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from lerobot_sieve.dataset.columns import from_numpy, to_numpy
from lerobot_sieve.dataset.episodes import SOURCE_INDEX_FIELD, SOURCE_NAME_FIELD, Dataset, Episode
from lerobot_sieve.dataset.features import camera_keys
from lerobot_sieve.dataset.joining.parts import has_several_sources
from lerobot_sieve.dataset.takes import Take
from lerobot_sieve.dataset.writing.blueprint import OutgoingEpisode
from lerobot_sieve.dataset.writing.layouts import LAYOUTS
from lerobot_sieve.dataset.writing.retiming import is_tied_to_time, retimed_column, retimed_extras
from lerobot_sieve.dataset.writing.source_stats import CameraStats
from lerobot_sieve.dataset.writing.task_list import TaskList
from lerobot_sieve.support.cache import Cache
from lerobot_sieve.support.errors import SieveError
from lerobot_sieve.support.json_types import JsonObject
from lerobot_sieve.support.progress import say
from lerobot_sieve.support.text import counted
from lerobot_sieve.support.threads import thread_map
from lerobot_sieve.video.clip import Clip, Span, read_clip
from lerobot_sieve.video.encode import ANY_PLAYER_CODEC, LOSSLESS, standing_alone

# Format 1 at first kept a source's own timestamps in this column, which stops lerobot from merging the subset.
SOURCE_TIMESTAMP_COLUMN = "sieve.source_timestamp"


@dataclass(frozen=True)
class StoredEpisode:
    take: Take
    episode: Episode  # As the take leaves it.
    rows: pa.Table  # Those that are kept.
    recorded_rows: pa.Table
    clips: dict[str, Clip]
    spare_frames: dict[str, int]  # See OutgoingEpisode.

    @property
    def is_cut(self) -> bool:
        return len(self.rows) < len(self.recorded_rows)


@dataclass(frozen=True)
class CopiedFrames:
    span: Span
    spare_frames: int = 0  # Before the first row's.


class SourceEpisodes:
    """Gives an OutgoingEpisode for each take, in order. `dataset` has been inspected."""

    def __init__(self, dataset: Dataset, takes: list[Take], version: str, cache_dir: Path | None) -> None:
        self._takes = takes
        self._can_spare_frames = LAYOUTS[version].can_spare_frames
        dataset = dataset.with_episodes([take.as_episode() for take in takes])
        self.dataset = dataset
        self.task_list = TaskList(dataset)
        self.codecs = {camera: self._one_codec(camera) for camera in dataset.video_keys}
        self.leads = {camera: self._greatest_lead(camera) for camera in dataset.video_keys}
        self.features = dict(dataset.features)
        self.features.pop(SOURCE_TIMESTAMP_COLUMN, None)
        self._columns = [name for name, feature in self.features.items() if feature.dtype != "video"]
        self._timed_columns = {name for name in self._columns if is_tied_to_time(name, self.features[name])}
        self.features |= dataset.standard_features
        self._names_sources = has_several_sources(dataset)
        self.camera_stats = CameraStats(dataset, takes, Cache(cache_dir, "videos"))
        self._name_what_changes()

    def __iter__(self) -> Iterator[OutgoingEpisode]:
        recorded = self.dataset.with_episodes([take.episode.with_every_row() for take in self._takes])
        tables = (table for _, table in recorded.rows([*self._columns, "task_index", SOURCE_TIMESTAMP_COLUMN]))
        rows = zip(self._takes, self.dataset.episodes, tables, strict=True)
        if not camera_keys(self.features):  # Rows alone are all Python, for which threads only contend.
            return map(self._outgoing, map(self._with_clips, rows))
        # Reading packets is mostly Python, where a second thread only contends. Decoding and encoding are not.
        return thread_map(self._outgoing, thread_map(self._with_clips, rows, workers=1))

    def _one_codec(self, camera: str) -> str:
        """The commonest, unless some episode must be encoded again and that codec has no lossless mode."""
        episodes = self.dataset.episodes
        codecs = Counter(episode.videos[camera].codec for episode in episodes)
        commonest = max(codecs, key=codecs.__getitem__)
        if commonest in LOSSLESS:
            return commonest
        clips = (read_clip(self._frames_to_copy(episode, camera).span) for episode in episodes)
        if len(codecs) == 1 and all(clip.stands_alone for clip in clips):
            return commonest
        return ANY_PLAYER_CODEC

    def _greatest_lead(self, camera: str) -> int:
        videos = [episode.videos[camera] for episode in self.dataset.episodes]
        return max((video.lead for video in videos if video.codec == self.codecs[camera]), default=0)

    def _name_what_changes(self) -> None:
        for camera, codec in self.codecs.items():
            others = sum(episode.videos[camera].codec != codec for episode in self.dataset.episodes)
            if others:
                episodes = counted(others, "episode")
                say(f"Encoding {episodes} of {camera} again as {codec}, without loss, which takes more room.")
        for name, feature in self.features.items():
            if feature.info.get("has_audio"):
                say(f"Leaving out the sound of {name}.")
            if feature.dtype == "binary":
                say(f"{name} holds bytes. They are kept as they are, but lerobot's loader cannot make tensors of them.")

    def _frames_to_copy(self, episode: Episode, camera: str) -> CopiedFrames:
        """The rows' frames, and spare ones around them if that saves encoding them again."""
        span = self.dataset.span(episode, camera)
        reel = episode.videos[camera].reel
        if reel is None or span.shown_at is None or not self._can_spare_frames:
            return CopiedFrames(span)
        frames = reel.frames_of(span.shown_at)
        copied = reel.copy_around(frames)
        if copied is None or len(frames) != episode.length:
            return CopiedFrames(span)
        span = replace(span, length=len(copied), shown_at=reel.times[copied.start : copied.stop])
        return CopiedFrames(span, spare_frames=frames.start - copied.start)

    def _with_clips(self, found: tuple[Take, Episode, pa.Table]) -> StoredEpisode:
        take, episode, recorded_rows = found
        clips = {}
        spare_frames = {}
        for camera, codec in self.codecs.items():
            if episode.videos[camera].codec == codec:
                copied = self._frames_to_copy(episode, camera)
            else:
                copied = CopiedFrames(self.dataset.span(episode, camera))
            clips[camera] = read_clip(copied.span)
            spare_frames[camera] = copied.spare_frames
        rows = recorded_rows if len(recorded_rows) == take.length else recorded_rows.take(from_numpy(take.positions))
        return StoredEpisode(take, episode, rows, recorded_rows, clips, spare_frames)

    def _column(self, stored: StoredEpisode, name: str) -> np.ndarray | pa.Array:
        if not stored.is_cut or name not in self._timed_columns:
            return self.dataset.conformed(stored.episode, name, _column_or_nulls(stored.rows, name))
        episode = stored.take.episode.with_every_row()
        recorded = self.dataset.conformed(episode, name, _column_or_nulls(stored.recorded_rows, name))
        return retimed_column(name, recorded, stored.take, self.dataset.fps)

    def _outgoing(self, stored: StoredEpisode) -> OutgoingEpisode:
        dataset = self.dataset
        episode = stored.episode
        columns = {name: self._column(stored, name) for name in self._columns}
        for name in self.task_list.columns_of(episode):
            columns[name] = self.task_list.renumbered(episode, columns[name])
        try:
            clips = {key: standing_alone(clip, dataset.fps, self.codecs[key]) for key, clip in stored.clips.items()}
            pictures = columns | {key: _of_rows(clip, stored, key) for key, clip in clips.items()}
            stats = {key: self.camera_stats.of(episode, key, pictures[key]) for key in camera_keys(dataset.features)}
        except SieveError as error:
            label = dataset.label(episode.index)
            raise SieveError(f"Episode {label}: {error}. Leave it out with --exclude_episodes.") from error
        extras = episode.extras if stored.take.is_whole else retimed_extras(episode.extras, stored.take, dataset.fps)
        return OutgoingEpisode(
            task_indices=self._task_indices(stored),
            columns=columns,
            clips=clips,
            camera_stats=stats,
            extras=self._with_origin(extras, episode),
            source_timestamps=_source_timestamps(stored),
            spare_frames=stored.spare_frames,
        )

    def _task_indices(self, stored: StoredEpisode) -> np.ndarray:
        indices = to_numpy(stored.rows["task_index"]) if "task_index" in stored.rows.column_names else None
        if indices is None:
            return np.full(stored.episode.length, self.task_list.number_of(stored.episode))
        return self.task_list.renumbered(stored.episode, indices).ravel()

    def _with_origin(self, extras: JsonObject, episode: Episode) -> JsonObject:
        """In place of any that the source records of where it got the episode itself."""
        others = {key: value for key, value in extras.items() if key != SOURCE_NAME_FIELD}
        name = {SOURCE_NAME_FIELD: episode.source} if self._names_sources else {}
        return others | name | {SOURCE_INDEX_FIELD: self.dataset.own_index(episode)}


def _column_or_nulls(rows: pa.Table, name: str) -> pa.ChunkedArray | pa.Array:
    return rows[name] if name in rows.column_names else pa.nulls(len(rows))


def _of_rows(clip: Clip, stored: StoredEpisode, camera: str) -> Clip:
    """Without its spare frames."""
    first = stored.spare_frames[camera]
    return replace(clip, rows=clip.rows[first : first + stored.episode.length])


def _source_timestamps(stored: StoredEpisode) -> np.ndarray | None:
    if SOURCE_TIMESTAMP_COLUMN in stored.rows.column_names:
        return to_numpy(stored.rows[SOURCE_TIMESTAMP_COLUMN])
    times = stored.episode.times
    return None if times is None else times[: stored.episode.length]
