"""Open anything that holds hands in motion as a Corpus: a folder of EgoDex, or a dataset."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa

from lerobot_sieve.dataset.episodes import Dataset, Episode
from lerobot_sieve.dataset.features import choose_camera
from lerobot_sieve.dataset.provenance import provenance
from lerobot_sieve.dataset.reading.inspect_rows import inspect_rows
from lerobot_sieve.dataset.reading.lerobot import open_lerobot
from lerobot_sieve.dataset.reading.opening import Source, open_dataset, open_store
from lerobot_sieve.dataset.recipes import Provenance
from lerobot_sieve.dataset.stores.archives import WithArchives
from lerobot_sieve.hands.egodex import EgoDex
from lerobot_sieve.hands.episode_identities import EpisodeIdentities
from lerobot_sieve.hands.hand_columns import HandColumns, find_hand_columns
from lerobot_sieve.hands.lazy_videos import LazyVideos
from lerobot_sieve.hands.recordings import Corpus, LeftOut, Recording
from lerobot_sieve.support.errors import SieveError
from lerobot_sieve.video.footage import Footage

# Given a dataset and whether it stores tracked hands, it offers joint angles to read in their place, or None.
JointColumnFinder = Callable[[Dataset, bool], HandColumns | None]


def open_corpus(
    source: Source,
    revision: str | None = None,
    camera: str | None = None,
    kinematics: JointColumnFinder | None = None,
) -> Corpus:
    """Without `kinematics`, the source must store tracked hands."""
    if not isinstance(source, str | Path):
        return _dataset_corpus(open_dataset(source), camera, kinematics)
    store = open_store(source, revision)
    if "meta/info.json" in store.names:
        return _dataset_corpus(open_lerobot(store), camera, kinematics)
    files = WithArchives(store)
    if any(name.endswith(".hdf5") for name in files.names):
        return EgoDex(files)
    raise SieveError(
        f"{source} has neither meta/info.json nor .hdf5 files, zipped or not. Point at a LeRobot or EgoDex folder."
    )


def _dataset_corpus(opened: Dataset, camera: str | None, kinematics: JointColumnFinder | None) -> "DatasetCorpus":
    dataset = inspect_rows(opened)
    hands = find_hand_columns(dataset.features)
    if kinematics is not None:
        hands = kinematics(dataset, hands is not None) or hands
    if hands is None:
        layouts = "a 4x4 column for each joint, 48 values of wrists and fingertips, or 21 keypoints a hand"
        raise SieveError(f"{dataset.store.origin.name} has no tracked hands. They must be stored as {layouts}.")
    return DatasetCorpus(
        dataset=dataset, camera=choose_camera(dataset.features, camera), hands=hands, source=provenance(opened)
    )


def episode_name(index: int) -> str:
    return f"episode_{index:06d}"


@dataclass(frozen=True)
class DatasetCorpus:
    """A dataset whose episodes go by `episode_name`. See Corpus for the methods."""

    dataset: Dataset  # Its rows have been inspected. Its videos need not have been.
    camera: str | None
    hands: HandColumns
    source: Provenance

    @property
    def folders(self) -> list[Path]:
        return self.dataset.store.folders

    @cached_property
    def episodes(self) -> dict[str, Episode]:
        """The whole ones, by name."""
        return {episode_name(episode.index): episode for episode in self.dataset.episodes}

    def provenance(self) -> Provenance:
        return self.source

    def names(self) -> list[str]:
        return [*self.episodes, *map(episode_name, self.dataset.broken)]

    def stamp(self, name: str) -> str:
        if name not in self.episodes:
            return ""
        return self._identities.stamp(self.episodes[name])

    def fingerprints(self, recorded: Mapping[str, str]) -> dict[str, str]:
        by_index = self._identities.fingerprints(self._whole_among(recorded))
        return {episode_name(index): fingerprint for index, fingerprint in by_index.items()}

    def has_video(self, name: str) -> bool:
        if self.camera is None:
            return False
        episode = self.episodes.get(name)
        if episode is None or self.camera not in episode.videos:
            return True  # It is broken, which `read` will report, or its pictures are in its rows.
        return episode.videos[self.camera].file in self.dataset.store.names

    def read(self, names: Iterable[str]) -> Iterator[Recording | LeftOut]:
        asked = list(names)
        problems = {episode_name(index): problem for index, problem in self.dataset.broken.items()}
        for name in asked:
            if name not in self.episodes:
                yield LeftOut(name, f"unreadable: {problems.get(name, 'it is missing')}")
        whole = self.dataset.with_episodes(self._whole_among(asked))
        for episode, rows in whole.rows(self.hands.names):
            try:
                yield self._recording(episode, rows)
            except (SieveError, ValueError) as error:
                yield LeftOut(episode_name(episode.index), f"unreadable: {error}")

    def footage(self, rows_of: Mapping[str, np.ndarray]) -> Iterator[tuple[str, Footage | LeftOut]]:
        filmed = {name: self.episodes[name] for name, rows in rows_of.items() if self._has_footage(name, rows)}
        inspected = self._videos.inspect(list(filmed.values()))
        rows_by_index = {}
        for name, rows in rows_of.items():
            if name not in filmed:
                yield name, LeftOut(name, f"{name} has no such video")
                continue
            index = filmed[name].index
            if index in inspected.broken:
                yield name, LeftOut(name, inspected.broken[index])
                continue
            # If the recorder wrote no frame for the last row, the one before stands in for it.
            rows_by_index[index] = rows.clip(max=inspected.whole[index].length - 1)
        if self.camera is not None:
            whole = self.dataset.with_episodes(list(inspected.whole.values()))
            names = map(episode_name, inspected.whole)
            yield from zip(names, whole.footage(self.camera, rows_by_index), strict=True)

    @cached_property
    def _identities(self) -> EpisodeIdentities:
        return EpisodeIdentities(dataset=self.dataset, camera=self.camera, hand_columns=self.hands.names)

    @cached_property
    def _videos(self) -> LazyVideos:
        return LazyVideos(self.dataset, self.camera or "")

    def _whole_among(self, names: Iterable[str]) -> list[Episode]:
        return [self.episodes[name] for name in names if name in self.episodes]

    def _has_footage(self, name: str, rows: np.ndarray) -> bool:
        return name in self.episodes and self.has_video(name) and rows.max() < self.episodes[name].length

    def _recording(self, episode: Episode, rows: pa.Table) -> Recording:
        arrays = {}
        for column in self.hands.names:
            arrays[column] = np.asarray(self.dataset.conformed(episode, column, rows[column]))
        return Recording(
            name=episode_name(episode.index),
            instruction=episode.task,
            fps=self.dataset.fps,
            landmarks=self.hands.landmarks(arrays),
        )
