"""Carry a source's episodes to the writer with nothing lost."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from lerobot_sieve.dataset.columns import to_numpy
from lerobot_sieve.dataset.episodes import Dataset, Episode
from lerobot_sieve.dataset.features import camera_keys
from lerobot_sieve.dataset.reading.task_columns import task_columns
from lerobot_sieve.dataset.takes import Take
from lerobot_sieve.dataset.writing.blueprint import OutgoingEpisode
from lerobot_sieve.dataset.writing.source_stats import CameraStats
from lerobot_sieve.support.errors import SieveError
from lerobot_sieve.support.progress import say
from lerobot_sieve.support.threads import thread_map
from lerobot_sieve.video.clip import Clip, read_clip
from lerobot_sieve.video.encode import ANY_PLAYER_CODEC, LOSSLESS, standing_alone

# Format 1 at first kept a source's own timestamps in this column, which stops lerobot from merging the subset.
SOURCE_TIMESTAMP_COLUMN = "sieve.source_timestamp"


@dataclass(frozen=True)
class StoredEpisode:
    episode: Episode
    rows: pa.Table
    clips: dict[str, Clip]


class SourceEpisodes:
    """Gives an OutgoingEpisode for each take, in order. `dataset` has been inspected."""

    def __init__(self, dataset: Dataset, takes: list[Take]) -> None:
        dataset = dataset.with_episodes([take.as_episode(dataset.fps) for take in takes])
        self.dataset = dataset
        self.tasks = [text for _, text in sorted(dataset.tasks.items())]
        self.task_columns = task_columns(dataset)
        self.codecs = {camera: self._one_codec(camera) for camera in dataset.video_keys}
        self.leads = {camera: self._greatest_lead(camera) for camera in dataset.video_keys}
        self.features = dict(dataset.features)
        self.features.pop(SOURCE_TIMESTAMP_COLUMN, None)
        self._columns = [name for name, feature in self.features.items() if feature.dtype != "video"]
        self.features |= dataset.standard_features
        self._task_numbers = np.array(sorted(dataset.tasks))
        self._number_of_text = {text: number for number, text in reversed(list(enumerate(self.tasks)))}
        self._camera_stats = CameraStats(dataset, takes)
        self._name_what_changes()

    def __iter__(self) -> Iterator[OutgoingEpisode]:
        rows = self.dataset.rows([*self._columns, "task_index", SOURCE_TIMESTAMP_COLUMN])
        # Reading packets is mostly Python, where a second thread only contends. Decoding and encoding are not.
        return thread_map(self._outgoing, thread_map(self._with_clips, rows, workers=1))

    def _one_codec(self, camera: str) -> str:
        """The commonest, unless some episode must be encoded again and that codec has no lossless mode."""
        episodes = self.dataset.episodes
        codecs = Counter(episode.videos[camera].codec for episode in episodes)
        commonest = max(codecs, key=codecs.__getitem__)
        if commonest in LOSSLESS:
            return commonest
        clips = (read_clip(self.dataset.span(episode, camera)) for episode in episodes)
        if len(codecs) == 1 and all(clip.stands_alone for clip in clips):
            return commonest
        return ANY_PLAYER_CODEC

    def _greatest_lead(self, camera: str) -> int:
        videos = [episode.videos[camera] for episode in self.dataset.episodes]
        return max((video.lead for video in videos if video.codec == self.codecs[camera]), default=0)

    def _name_what_changes(self) -> None:
        for name, feature in self.features.items():
            if feature.info.get("has_audio"):
                say(f"Leaving out the sound of {name}.")
            if feature.dtype == "binary":
                say(f"{name} holds bytes. They are kept as they are, but lerobot's loader cannot make tensors of them.")

    def _with_clips(self, episode_and_rows: tuple[Episode, pa.Table]) -> StoredEpisode:
        episode, rows = episode_and_rows
        clips = {camera: read_clip(self.dataset.span(episode, camera)) for camera in self.dataset.video_keys}
        return StoredEpisode(episode, rows, clips)

    def _outgoing(self, stored: StoredEpisode) -> OutgoingEpisode:
        dataset = self.dataset
        episode = stored.episode
        columns = {name: dataset.conformed(episode, name, _column_or_nulls(stored, name)) for name in self._columns}
        for name in self.task_columns:
            columns[name] = self._renumbered(columns[name])
        try:
            clips = {key: standing_alone(clip, dataset.fps, self.codecs[key]) for key, clip in stored.clips.items()}
            pictures = clips | columns
            stats = {key: self._camera_stats.of(episode, key, pictures[key]) for key in camera_keys(dataset.features)}
        except SieveError as error:
            raise SieveError(f"Episode {episode.index}: {error}. Leave it out with --exclude_episodes.") from error
        extras = episode.extras | {"sieve.source_episode_index": episode.index}
        return OutgoingEpisode(
            self._task_indices(stored), columns, clips, stats, extras, source_timestamps=_source_timestamps(stored)
        )

    def _task_indices(self, stored: StoredEpisode) -> np.ndarray:
        indices = to_numpy(stored.rows["task_index"]) if "task_index" in stored.rows.column_names else None
        if indices is None:
            return np.full(stored.episode.length, self._number_of_text[stored.episode.task])
        return self._renumbered(indices).ravel()

    def _renumbered(self, indices: np.ndarray) -> np.ndarray:
        """A negative or null index means none, and stays."""
        values = np.asarray(indices)
        renumbered = indices.copy()
        np.asarray(renumbered)[values >= 0] = np.searchsorted(self._task_numbers, values[values >= 0])
        return renumbered


def _column_or_nulls(stored: StoredEpisode, name: str) -> pa.ChunkedArray | pa.Array:
    return stored.rows[name] if name in stored.rows.column_names else pa.nulls(stored.episode.length)


def _source_timestamps(stored: StoredEpisode) -> np.ndarray | None:
    if SOURCE_TIMESTAMP_COLUMN in stored.rows.column_names:
        return to_numpy(stored.rows[SOURCE_TIMESTAMP_COLUMN])
    times = stored.episode.times
    return None if times is None else times[: stored.episode.length]
