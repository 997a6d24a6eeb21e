"""A robot dataset, whatever form it came in."""

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import groupby
from math import prod
from pathlib import Path

import numpy as np
import pyarrow as pa

from lerobot_sieve.dataset.columns import IMAGE_TYPE, as_text, from_numpy, single, to_exact_numpy
from lerobot_sieve.dataset.features import Features
from lerobot_sieve.dataset.language import LANGUAGE_COLUMNS, conformed_language
from lerobot_sieve.dataset.stores.folder import Store
from lerobot_sieve.dataset.templates import Template
from lerobot_sieve.support.errors import SieveError
from lerobot_sieve.support.json_types import JsonObject
from lerobot_sieve.video.clip import Span
from lerobot_sieve.video.cut_points import Reel
from lerobot_sieve.video.footage import Footage, ImageFootage, VideoFootage

RAGGED = [-1]  # The shape of a list column whose rows differ in length.
SOURCE_INDEX_FIELD = "sieve.source_episode_index"  # Among the extras of each episode that we have written.
SOURCE_NAME_FIELD = "sieve.source_dataset"  # Likewise, if it is of one of several sources.

Label = int | str  # What people call an episode: its index, or such as "monday:3" if there are several sources.


@dataclass(frozen=True, slots=True)
class VideoRange:
    """Where the metadata says that an episode lies in one camera's video, in seconds."""

    file: str
    start: float = 0.0
    end: float | None = None
    may_be_running_total: bool = False  # Of the whole dataset's seconds, where each file's clock starts again.
    # These are known once the video has been inspected.
    shown_at: np.ndarray | None = None  # The time of each row's frame, on the stream's clock.
    codec: str = ""
    lead: int = 0  # See Survey.
    reel: Reel | None = None  # Unless its rows skip or repeat frames.


@dataclass(frozen=True, slots=True)
class EpisodeId:
    """Tells an episode from those of any other source, which number theirs from zero too."""

    source: str
    index: int


@dataclass(frozen=True, slots=True)
class Episode:
    source: str  # The name of its dataset.
    index: int
    length: int
    tasks: tuple[str, ...]
    data_file: str
    videos: dict[str, VideoRange] = field(default_factory=dict)
    extras: JsonObject = field(default_factory=dict)
    # These are known once the episode has been inspected.
    rows: range | np.ndarray | None = None  # All its recorded rows, in its data file.
    times: np.ndarray | None = None  # The timestamps of all its recorded rows, if they are not frame_index / fps.
    rows_without_frames: int = 0  # Recorded at its end, and not counted in `length`.

    @property
    def id(self) -> EpisodeId:
        return EpisodeId(self.source, self.index)

    @property
    def task(self) -> str:
        return self.tasks[0] if self.tasks else ""

    def recorded_times(self, fps: float) -> np.ndarray:
        """A column that holds one value throughout says nothing of time."""
        if self.times is None or (len(self.times) > 1 and not np.ptp(self.times)):
            return np.arange(self.length + self.rows_without_frames) / fps
        return self.times

    def without_last_row(self) -> "Episode":
        return replace(self, length=self.length - 1, rows_without_frames=self.rows_without_frames + 1)

    def with_every_row(self) -> "Episode":
        if not self.rows_without_frames:
            return self
        return replace(self, length=self.length + self.rows_without_frames, rows_without_frames=0)


@dataclass(frozen=True)
class Dataset:
    """As opened it holds only what the metadata says. Inspection corrects that, and sets aside what is broken."""

    store: Store
    fps: float
    features: Features  # All but the standard columns.
    tasks: dict[int, str]
    episodes: list[Episode]
    info: JsonObject = field(default_factory=dict)
    modality: JsonObject = field(default_factory=dict)
    data_template: Template | None = None  # Set where a file holds several episodes.
    broken: dict[int, str] = field(default_factory=dict)  # What is wrong, by episode index.
    inspected_cameras: frozenset[str] = frozenset()
    listed: list[Episode] = field(default_factory=list)  # Every episode, as the metadata has it.
    standard_features: Features = field(default_factory=dict)  # As declared.

    @property
    def robot_type(self) -> str | None:
        return self.info.get("robot_type")

    @property
    def video_keys(self) -> list[str]:
        return [key for key, feature in self.features.items() if feature.dtype == "video"]

    @property
    def lengths(self) -> np.ndarray:
        return np.array([episode.length for episode in self.episodes])

    def label(self, index: int) -> Label:
        return index

    def labels(self, indices: Iterable[int]) -> list[Label]:
        return [self.label(index) for index in indices]

    def own_index(self, episode: Episode) -> int:
        """Its index in its source."""
        return episode.index

    def store_of(self, episode: Episode) -> Store:
        return self.store

    def is_at_hand(self, camera: str) -> bool:
        """Video that was never inspected is still on the Hub, and is not to be downloaded just for a report."""
        return camera not in self.video_keys or camera in self.inspected_cameras

    def only(self, indices: Iterable[int]) -> "Dataset":
        wanted = set(indices)
        return self.with_episodes([episode for episode in self.episodes if episode.index in wanted])

    def with_episodes(self, episodes: list[Episode]) -> "Dataset":
        return replace(self, episodes=episodes)

    def without(self, broken: Mapping[int, str]) -> "Dataset":
        """Less these episodes, each given with what is wrong with it."""
        whole = [episode for episode in self.episodes if episode.index not in broken]
        problems = {**broken, **self.broken}
        for folder in self.store.folders:  # These become reasons, which get published.
            problems = {index: problem.replace(f"{folder}{os.sep}", "") for index, problem in problems.items()}
        return replace(self, episodes=whole, broken=problems)

    def span(self, episode: Episode, camera: str) -> Span:
        return self._span_in(self.store_of(episode).path(episode.videos[camera].file), episode, camera)

    def _span_in(self, path: Path, episode: Episode, camera: str) -> Span:
        video = episode.videos[camera]
        assert video.shown_at is not None, "Only inspect_videos knows which frame a row shows."
        return Span(path, episode.length, self.fps, video.shown_at[: episode.length])

    def rows(self, columns: Iterable[str]) -> Iterator[tuple[Episode, pa.Table]]:
        """Each episode's rows in order, as stored."""
        names = list(columns)
        for _, sharing_a_file in groupby(self.episodes, key=lambda episode: (episode.source, episode.data_file)):
            episodes = list(sharing_a_file)
            table = self._file_of(episodes[0], names)
            for episode in episodes:
                assert episode.rows is not None
                if isinstance(episode.rows, range):
                    yield episode, table.slice(episode.rows.start, episode.length)
                else:
                    yield episode, table.take(from_numpy(episode.rows[: episode.length]))

    def _file_of(self, episode: Episode, names: list[str]) -> pa.Table:
        return self.store.table(episode.data_file, names)

    def conformed(self, episode: Episode, name: str, column: pa.ChunkedArray) -> pa.Array | np.ndarray:
        """A column in the one type that its feature declares. Numbers of one shape come as an array.

        If it has nulls, that array is masked.
        """
        feature = self.features[name]
        if name in LANGUAGE_COLUMNS:
            return conformed_language(name, column, episode.times, self.fps)
        if feature.dtype == "binary":
            return single(column).cast(pa.binary())
        if feature.dtype == "image":
            return pa.array([{"bytes": image} for image in self._images(episode, column)], IMAGE_TYPE)
        if feature.dtype == "string":
            return as_text(column)
        if feature.shape == RAGGED:
            return single(column).cast(pa.list_(pa.from_numpy_dtype(np.dtype(feature.dtype))))
        if pa.types.is_null(column.type):
            return np.ma.masked_all((episode.length, *feature.shape), feature.dtype)
        values = to_exact_numpy(column)
        if values is None or values.size != episode.length * prod(feature.shape):
            raise SieveError(f"{episode.data_file}: {name} does not have the shape {feature.shape} in every row")
        return values.astype(feature.dtype, copy=False).reshape(episode.length, *feature.shape)

    def footage(self, camera: str, rows_of: Mapping[int, np.ndarray]) -> Iterator[Footage]:
        """The given frames of each given episode, in the dataset's order."""
        chosen = self.only(rows_of)
        if self.features[camera].dtype == "video":
            path_of = cache(lambda store, file: store.path(file))  # That checks the file, which episodes can share.
            for episode in chosen.episodes:
                path = path_of(self.store_of(episode), episode.videos[camera].file)
                yield VideoFootage(self._span_in(path, episode, camera), rows_of[episode.index])
        else:
            for episode, table in chosen.rows([camera]):
                yield ImageFootage(self._images(episode, table[camera].take(from_numpy(rows_of[episode.index]))))

    def _images(self, episode: Episode, column: pa.ChunkedArray) -> list[bytes]:
        """Each row's image file, whether the row holds it or names it."""
        files = []
        for image in column.to_pylist():
            if image and image["bytes"]:
                files.append(image["bytes"])
            elif image and image["path"]:
                files.append(self.store_of(episode).path(image["path"]).read_bytes())
            else:
                raise SieveError(f"{episode.data_file}: episode {episode.index} lacks an image in some rows")
        return files
