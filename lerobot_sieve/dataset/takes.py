"""What the writer is given: episodes, and the stretches of each that are kept."""

from dataclasses import dataclass, replace

import numpy as np

from lerobot_sieve.dataset.episodes import Episode


@dataclass(frozen=True, slots=True)
class Take:
    episode: Episode  # Inspected, unless the take is whole.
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

    def kept(self, values: np.ndarray) -> np.ndarray:
        """Of these values, one for each of the episode's rows, those of the kept rows."""
        if len(self.stretches) > 1:
            return values[self.positions]
        [stretch] = self.stretches
        return values[stretch.start : stretch.stop]

    def as_episode(self) -> Episode:
        """As if only the kept rows had been recorded, each with its frames."""
        episode = self.episode
        if self.is_whole:
            return episode
        videos = {}
        for camera, video in episode.videos.items():
            videos[camera] = video if video.shown_at is None else replace(video, shown_at=self.kept(video.shown_at))
        return replace(
            episode,
            length=self.length,
            videos=videos,
            rows=self._kept_rows(),
            times=None if episode.times is None else self.kept(episode.times),
            rows_without_frames=0,
        )

    def _kept_rows(self) -> range | np.ndarray:
        rows = self.episode.rows
        assert rows is not None
        if len(self.stretches) > 1:
            return np.asarray(rows)[self.positions]
        [stretch] = self.stretches
        return rows[stretch.start : stretch.stop]
