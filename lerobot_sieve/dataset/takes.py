"""What the writer is given: episodes, and the stretches of each that are kept."""

from dataclasses import dataclass, replace

import numpy as np

from lerobot_sieve.dataset.episodes import Dataset, Episode


@dataclass(frozen=True, slots=True)
class Take:
    episode: Episode  # Inspected.
    stretches: tuple[range, ...]  # Positions among the episode's rows. They ascend and do not overlap.

    @staticmethod
    def whole(episode: Episode) -> "Take":
        return Take(episode, (range(episode.length),))

    @property
    def length(self) -> int:
        return sum(map(len, self.stretches))

    @property
    def is_whole(self) -> bool:
        return self.length == self.episode.length

    @property
    def positions(self) -> np.ndarray:
        """Of each kept row, in the episode."""
        return np.concatenate([np.arange(stretch.start, stretch.stop) for stretch in self.stretches])

    def as_episode(self, fps: float) -> Episode:
        """As if only the kept rows had been recorded, each with its timestamp and its frames."""
        episode = self.episode
        if self.is_whole:
            return episode
        positions = self.positions
        videos = {}
        for camera, video in episode.videos.items():
            assert video.shown_at is not None
            videos[camera] = replace(video, shown_at=video.shown_at[positions])
        return replace(
            episode,
            length=len(positions),
            videos=videos,
            rows=np.asarray(episode.rows)[positions],
            times=episode.recorded_times(fps)[positions],
            rows_without_frames=0,
        )


def whole_takes(dataset: Dataset) -> list[Take]:
    return [Take.whole(episode) for episode in dataset.episodes]
