"""Inspect a camera's video files only when their frames are first asked for.

A corpus can be vast, and mining looks at little of its video.
"""

from dataclasses import dataclass, replace
from threading import Lock

from lerobot_sieve.dataset.episodes import Dataset, Episode
from lerobot_sieve.dataset.reading.inspect_videos import inspect_videos

_inspecting = Lock()  # One for all, since a corpus is sent to other processes and a lock cannot be.


@dataclass(frozen=True)
class Inspected:
    """Both are by episode index."""

    whole: dict[int, Episode]  # These know which frame each row shows.
    broken: dict[int, str]


class LazyVideos:
    def __init__(self, dataset: Dataset, camera: str) -> None:
        self._dataset = dataset
        self._camera = camera
        self._whole: dict[int, Episode] = {}
        self._broken: dict[int, str] = {}

    def inspect(self, episodes: list[Episode]) -> Inspected:
        """Each file is read once, for all the episodes in it."""
        indices = [episode.index for episode in episodes]
        if self._camera not in self._dataset.video_keys or self._camera in self._dataset.inspected_cameras:
            return Inspected(whole=dict(zip(indices, episodes, strict=True)), broken={})
        with _inspecting:
            files = {self._file_of(episode) for episode in episodes if not self._is_known(episode)}
            if files:
                self._inspect_files(files)
        return Inspected(
            whole={index: self._whole[index] for index in indices if index in self._whole},
            broken={index: self._broken[index] for index in indices if index in self._broken},
        )

    def _is_known(self, episode: Episode) -> bool:
        return episode.index in self._whole or episode.index in self._broken

    def _file_of(self, episode: Episode) -> str:
        return episode.videos[self._camera].file

    def _inspect_files(self, files: set[str]) -> None:
        episodes = [episode for episode in self._dataset.episodes if self._file_of(episode) in files]
        one_camera = {self._camera: self._dataset.features[self._camera]}
        part = replace(self._dataset, episodes=episodes, features=one_camera, broken={})
        inspected = inspect_videos(part, [self._camera])
        self._whole.update({episode.index: episode for episode in inspected.episodes})
        self._broken.update(inspected.broken)
