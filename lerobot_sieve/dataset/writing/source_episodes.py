"""Carry a source's episodes to the writer with nothing lost."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from lerobot_sieve.dataset.columns import to_numpy
from lerobot_sieve.dataset.episodes import Dataset, Episode
from lerobot_sieve.dataset.features import camera_keys
from lerobot_sieve.dataset.reading.camera_stats import QUANTILES, Stats, stored_camera_stats
from lerobot_sieve.dataset.reading.task_columns import task_columns
from lerobot_sieve.dataset.takes import Take
from lerobot_sieve.dataset.writing.blueprint import OutgoingEpisode
from lerobot_sieve.dataset.writing.camera_stats import depth_of_codes, picture_stats, with_quantiles
from lerobot_sieve.support.errors import SieveError
from lerobot_sieve.support.progress import say
from lerobot_sieve.support.threads import thread_map
from lerobot_sieve.video.clip import Clip, read_clip
from lerobot_sieve.video.encode import ANY_PLAYER_CODEC, LOSSLESS, standing_alone
from lerobot_sieve.video.pictures import image_frames, stored_pixels, to_arrays

# Format 1 at first kept a source's own timestamps in this column, which stops lerobot from merging the subset.
SOURCE_TIMESTAMP_COLUMN = "sieve.source_timestamp"
# A camera's statistics are measured on about this many frames in all, and on one to eight of each episode.
MEASURED_FRAMES = 400
MAX_MEASURED_FRAMES_AN_EPISODE = 8


@dataclass(frozen=True)
class StoredEpisode:
    episode: Episode
    rows: pa.Table
    clips: dict[str, Clip]


class SourceEpisodes:
    """`dataset` has been inspected, and holds just the episodes to write."""

    def __init__(self, dataset: Dataset, takes: list[Take]) -> None:
        self.dataset = dataset = dataset.with_episodes([take.episode for take in takes])
        self.tasks = [text for _, text in sorted(dataset.tasks.items())]
        self.task_columns = task_columns(dataset)
        self.codecs = {camera: self._one_codec(camera) for camera in dataset.video_keys}
        self.leads = {camera: self._greatest_lead(camera) for camera in dataset.video_keys}
        self.features = {name: f for name, f in dataset.features.items() if name != SOURCE_TIMESTAMP_COLUMN}
        self._columns = [name for name, feature in self.features.items() if feature.dtype != "video"]
        self.features |= dataset.standard_features
        self._task_numbers = np.array(sorted(dataset.tasks))
        self._number_of_text = {text: number for number, text in reversed(list(enumerate(self.tasks)))}
        self._stored_stats = stored_camera_stats(dataset)
        self._name_what_changes()

    def __iter__(self) -> Iterator[OutgoingEpisode]:
        rows = self.dataset.rows([*self._columns, "task_index", SOURCE_TIMESTAMP_COLUMN])
        # Reading packets is mostly Python, where a second thread only contends. Decoding and encoding are not.
        return thread_map(self._outgoing, thread_map(lambda read: self._with_clips(*read), rows, workers=1))

    def _one_codec(self, camera: str) -> str:
        """The commonest, unless some episode must be encoded again and that codec has no lossless mode."""
        episodes = self.dataset.episodes
        codecs = Counter(episode.videos[camera].codec for episode in episodes)
        commonest = max(codecs, key=codecs.__getitem__)
        if commonest in LOSSLESS:
            return commonest
        if len(codecs) == 1 and all(read_clip(self.dataset.span(e, camera)).stands_alone for e in episodes):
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

    def _with_clips(self, episode: Episode, rows: pa.Table) -> StoredEpisode:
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
            stats = {key: self._camera_stats(episode, key, pictures[key]) for key in camera_keys(dataset.features)}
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

    def _camera_stats(self, episode: Episode, camera: str, pictures: Clip | pa.Array) -> Stats:
        stored = self._stored_stats.get((episode.index, camera))
        if stored and QUANTILES.keys() <= stored.keys():
            return stored
        count = np.clip(MEASURED_FRAMES // len(self.dataset.episodes), 1, MAX_MEASURED_FRAMES_AN_EPISODE)
        rows = np.unique(np.linspace(0, episode.length - 1, count).astype(int))
        measured = self._measured(camera, pictures, rows)
        return with_quantiles(stored, measured) if stored else measured

    def _measured(self, camera: str, pictures: Clip | pa.Array, rows: np.ndarray) -> Stats:
        feature = self.dataset.features[camera]
        if isinstance(pictures, Clip):
            if feature.is_depth_map:
                codes = to_arrays(pictures.frames(rows), pixels="gray12le")
                return picture_stats((depth_of_codes(frame, feature.info) for frame in codes), white=1)
            pixels = "gray" if feature.channel_count == 1 else "rgb24"
            return picture_stats(to_arrays(pictures.frames(rows), pixels=pixels))
        images = [pictures[row]["bytes"].as_py() for row in rows.tolist()]
        if feature.channel_count != 1:
            return picture_stats(to_arrays(image_frames(images)))
        values = [stored_pixels(image) for image in images]
        return picture_stats(values, white=255 if values[0].dtype == np.uint8 else 1)


def _column_or_nulls(stored: StoredEpisode, name: str) -> pa.ChunkedArray | pa.Array:
    return stored.rows[name] if name in stored.rows.column_names else pa.nulls(stored.episode.length)


def _source_timestamps(stored: StoredEpisode) -> np.ndarray | None:
    if SOURCE_TIMESTAMP_COLUMN in stored.rows.column_names:
        return to_numpy(stored.rows[SOURCE_TIMESTAMP_COLUMN])
    times = stored.episode.times
    return None if times is None else times[: stored.episode.length]
