"""Open anything that holds hands in motion as a Corpus."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np
import pyarrow as pa

from lerobot_sieve.dataset.columns import to_numpy
from lerobot_sieve.dataset.episodes import Dataset, Episode
from lerobot_sieve.dataset.features import choose_camera
from lerobot_sieve.dataset.provenance import provenance
from lerobot_sieve.dataset.reading.inspect_rows import inspect_rows
from lerobot_sieve.dataset.reading.inspect_videos import inspect_videos
from lerobot_sieve.dataset.reading.lerobot import open_lerobot
from lerobot_sieve.dataset.reading.opening import Source, open_dataset, open_store
from lerobot_sieve.dataset.stores.file_identity import sha256_of, stamp_of, unless_unreadable
from lerobot_sieve.hands.egodex import EgoDex
from lerobot_sieve.hands.hand_columns import HandColumns, find_hand_columns
from lerobot_sieve.hands.recordings import Corpus, LeftOut, Recording
from lerobot_sieve.support.cache import digest
from lerobot_sieve.support.errors import SieveError
from lerobot_sieve.video.footage import Footage

NOT_IMAGE_SUFFIXES = (".parquet", ".json", ".jsonl", ".md", ".mp4")
_inspecting = Lock()


def episode_name(index: int) -> str:
    return f"episode_{index:06d}"


@dataclass(frozen=True)
class DatasetCorpus:
    dataset: Dataset
    camera: str | None
    hands: HandColumns
    source: dict[str, Any]

    @property
    def folders(self) -> list[Path]:
        return self.dataset.store.folders

    @cached_property
    def episodes(self) -> dict[str, Episode]:
        return {episode_name(episode.index): episode for episode in self.dataset.episodes}

    def provenance(self) -> dict[str, Any]:
        return self.source

    def names(self) -> list[str]:
        return [*self.episodes, *map(episode_name, self.dataset.broken)]

    def stamp(self, name: str) -> str:
        store = self.dataset.store
        if name not in self.episodes or not store.folders:  # A dataset in memory has no files to stamp.
            return ""
        episode = self.episodes[name]
        video = episode.videos.get(self.camera or "")
        pictures = self._image_files_stamp if video is None else stamp_of(store, video.file)
        rows = stamp_of(store, episode.data_file)
        return digest(*self._metadata(episode), self.camera, self.hands.names, rows, pictures).hex()

    def fingerprints(self, names: Sequence[str]) -> dict[str, str]:
        """A data file holds many episodes, so each is hashed by its own rows. A video file is hashed whole."""
        found = {}
        columns = [*self.hands.names, "timestamp"]
        if self.camera is not None and self.camera not in self.dataset.video_keys:
            columns.append(self.camera)
        for episode, rows in self._only(names).rows(columns):
            values = [to_numpy(rows[key]) for key in (*self.hands.names, "timestamp") if key in rows.column_names]
            numbers = [array.astype("<f8").tobytes() for array in values if array is not None]
            with unless_unreadable(self.dataset.store):
                pictures = self._pictures_hash(episode, rows)
                found[episode_name(episode.index)] = digest(*self._metadata(episode), *numbers, pictures).hex()
        return found

    def has_video(self, name: str) -> bool:
        video = self.episodes[name].videos.get(self.camera or "") if name in self.episodes else None
        return self.camera is not None and (video is None or video.file in self.dataset.store.names)

    def read(self, names: Iterable[str]) -> Iterator[Recording | LeftOut]:
        asked = list(names)
        problems = {episode_name(index): problem for index, problem in self.dataset.broken.items()}
        yield from (
            LeftOut(name, f"unreadable: {problems.get(name, 'it is missing')}")
            for name in asked
            if name not in self.episodes
        )
        for episode, rows in self._only(asked).rows(self.hands.names):
            try:
                arrays = {key: np.asarray(self.dataset.conformed(episode, key, rows[key])) for key in self.hands.names}
                yield Recording(
                    episode_name(episode.index), episode.task, self.dataset.fps, self.hands.landmarks(arrays)
                )
            except (SieveError, ValueError) as error:
                yield LeftOut(episode_name(episode.index), f"unreadable: {error}")

    def footage(self, rows_of: Mapping[str, np.ndarray]) -> Iterator[tuple[str, Footage | LeftOut]]:
        present = [name for name in rows_of if name in self.episodes and self.has_video(name)]
        filmed = self._with_frames([name for name in present if rows_of[name].max() < self.episodes[name].length])
        rows = {}
        for name, asked in rows_of.items():
            found = filmed.get(name, LeftOut(name, f"{name} has no such video"))
            if isinstance(found, LeftOut):
                yield name, found
            else:  # If the recorder wrote no frame for the last row, the one before stands in for it.
                rows[found.index] = asked.clip(max=found.length - 1)
        if self.camera is not None:
            whole = [episode for episode in filmed.values() if isinstance(episode, Episode)]
            names = [episode_name(episode.index) for episode in whole]
            yield from zip(names, self.dataset.with_episodes(whole).footage(self.camera, rows), strict=True)

    def _with_frames(self, names: list[str]) -> dict[str, Episode | LeftOut]:
        """A corpus can be vast, so each video is inspected when it is first needed, with all the episodes in it."""
        camera = self.camera or ""
        if camera not in self.dataset.video_keys or camera in self.dataset.inspected_cameras:
            return {name: self.episodes[name] for name in names}
        with _inspecting:
            files = {self.episodes[name].videos[camera].file for name in names if name not in self._inspected}
            if files:
                episodes = [episode for episode in self.dataset.episodes if episode.videos[camera].file in files]
                one_camera = replace(self.dataset, features={camera: self.dataset.features[camera]}, broken={})
                inspected = inspect_videos(one_camera.with_episodes(episodes), [camera])
                self._inspected.update({episode_name(episode.index): episode for episode in inspected.episodes})
                for index, problem in inspected.broken.items():
                    self._inspected[episode_name(index)] = LeftOut(episode_name(index), problem)
        return {name: self._inspected[name] for name in names}

    @cached_property
    def _inspected(self) -> dict[str, Episode | LeftOut]:
        return {}

    def _metadata(self, episode: Episode) -> tuple[bytes, float, int, int]:
        """What the files in meta/ say of an episode: its instruction, rate, length and first millisecond of video."""
        video = episode.videos.get(self.camera or "")
        start = 0 if video is None else round(1000 * video.start)
        return episode.task.encode(errors="replace"), float(self.dataset.fps), int(episode.length), start

    def _pictures_hash(self, episode: Episode, rows: pa.Table) -> str:
        if self.camera is None:
            return ""
        if self.camera in episode.videos:
            return sha256_of(self.dataset.store, episode.videos[self.camera].file)
        images = self.dataset.conformed(episode, self.camera, rows[self.camera])
        return digest(*(image["bytes"] for image in images.tolist())).hex()

    @cached_property
    def _image_files_stamp(self) -> str:
        """Rows may name their images by path. Finding whose each is would mean reading the rows."""
        store = self.dataset.store
        files = sorted(name for name in store.names if not name.endswith(NOT_IMAGE_SUFFIXES))
        return digest(*((name, stamp_of(store, name)) for name in files)).hex()

    def _only(self, names: Iterable[str]) -> Dataset:
        return self.dataset.with_episodes([self.episodes[name] for name in names if name in self.episodes])


def open_corpus(
    source: Source,
    revision: str | None = None,
    camera: str | None = None,
    kinematics: Callable[[Dataset, bool], HandColumns | None] = lambda dataset, has_tracked_hands: None,
) -> Corpus:
    """`kinematics` may offer joint angles, in place of hands that are stored."""
    if isinstance(source, str | Path):
        store = open_store(source, revision)
        if "meta/info.json" not in store.names:
            if not any(name.endswith(".hdf5") for name in store.names):
                raise SieveError(
                    f"{source} has neither meta/info.json nor .hdf5 files. Point at a LeRobot or EgoDex folder."
                )
            return EgoDex(store)
        opened = open_lerobot(store)
    else:
        opened = open_dataset(source)
    dataset = inspect_rows(opened)
    stored = find_hand_columns(dataset.features)
    hands = kinematics(dataset, stored is not None) or stored
    if hands is None:
        layouts = "a 4x4 column for each joint, 48 values of wrists and fingertips, or 21 keypoints a hand"
        raise SieveError(f"{dataset.store.origin.name} has no tracked hands. They must be stored as {layouts}.")
    return DatasetCorpus(dataset, choose_camera(dataset.features, camera), hands, provenance(opened))
