"""Tell whether an episode of a LeRobot dataset is still the one that was indexed.

Pools store these hashes, so what goes into them, and in which order, must not change.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import pyarrow as pa

from lerobot_sieve.dataset.columns import to_numpy
from lerobot_sieve.dataset.episodes import Dataset, Episode, VideoRange
from lerobot_sieve.dataset.stores.file_identity import sha256_of, stamp_of, unless_unreadable
from lerobot_sieve.support.cache import digest

NOT_IMAGE_SUFFIXES = (".parquet", ".json", ".jsonl", ".md", ".mp4")


@dataclass(frozen=True)
class EpisodeIdentities:
    dataset: Dataset
    camera: str | None
    hand_columns: list[str]

    def stamp(self, episode: Episode) -> str:
        """From the sizes and times of its files. A dataset in memory has no files, and so no stamp."""
        store = self.dataset.store
        if not store.folders:
            return ""
        video = self._video(episode)
        pictures = self._image_files_stamp if video is None else stamp_of(store, video.file)
        rows = stamp_of(store, episode.data_file)
        return digest(*self._metadata(episode), self.camera, self.hand_columns, rows, pictures).hex()

    def fingerprints(self, episodes: Iterable[Episode]) -> dict[int, str]:
        """By episode index, from the content. An episode whose pictures cannot be read has none."""
        columns = self._number_columns
        if self.camera is not None and self.camera not in self.dataset.video_keys:
            columns = [*columns, self.camera]
        fingerprints = {}
        for episode, rows in self.dataset.with_episodes(list(episodes)).rows(columns):
            numbers = self._numbers(rows)
            with unless_unreadable(self.dataset.store):
                pictures = self._pictures_hash(episode, rows)
                fingerprints[episode.index] = digest(*self._metadata(episode), *numbers, pictures).hex()
        return fingerprints

    @property
    def _number_columns(self) -> list[str]:
        return [*self.hand_columns, "timestamp"]

    def _video(self, episode: Episode) -> VideoRange | None:
        return episode.videos.get(self.camera or "")

    def _metadata(self, episode: Episode) -> list[object]:
        """What the files in meta/ say of an episode."""
        instruction = episode.task.encode(errors="replace")
        video = self._video(episode)
        first_millisecond = 0 if video is None else round(1000 * video.start)
        return [instruction, float(self.dataset.fps), int(episode.length), first_millisecond]

    def _numbers(self, rows: pa.Table) -> list[bytes]:
        """A data file holds many episodes, so each is hashed by its own rows."""
        arrays = [to_numpy(rows[column]) for column in self._number_columns if column in rows.column_names]
        return [array.astype("<f8").tobytes() for array in arrays if array is not None]

    def _pictures_hash(self, episode: Episode, rows: pa.Table) -> str:
        """A video file is hashed whole."""
        if self.camera is None:
            return ""
        video = self._video(episode)
        if video is not None:
            return sha256_of(self.dataset.store, video.file)
        images = self.dataset.conformed(episode, self.camera, rows[self.camera])
        return digest(*(image["bytes"] for image in images.tolist())).hex()

    @cached_property
    def _image_files_stamp(self) -> str:
        """Of all that may be images. Rows may name theirs by path, but finding whose each is would mean reading."""
        store = self.dataset.store
        files = sorted(name for name in store.names if not name.endswith(NOT_IMAGE_SUFFIXES))
        stamps = [(name, stamp_of(store, name)) for name in files]
        return digest(*stamps).hex()
