"""What the writer is given: episodes, and the stretches of each that are kept."""

from dataclasses import dataclass

import numpy as np

from lerobot_sieve.dataset.episodes import Dataset, Episode


@dataclass(frozen=True, slots=True)
class Take:
    episode: Episode
    stretches: tuple[range, ...]  # Positions among the episode's rows. They ascend and do not overlap.

    @staticmethod
    def whole(episode: Episode) -> "Take":
        return Take(episode, (range(episode.length),))

    @property
    def length(self) -> int:
        return sum(map(len, self.stretches))

    @property
    def rows(self) -> np.ndarray:
        """The position in the episode of each row that is kept."""
        return np.concatenate([np.arange(stretch.start, stretch.stop) for stretch in self.stretches])


def whole_takes(dataset: Dataset) -> list[Take]:
    return [Take.whole(episode) for episode in dataset.episodes]
