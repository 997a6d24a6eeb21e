"""Each episode as one point: its look and its path together, with equal weight."""

from dataclasses import dataclass

import numpy as np

from lerobot_sieve.selection.geometry import main_directions
from lerobot_sieve.selection.paths import Paths
from lerobot_sieve.selection.ranking.segments import Segments
from lerobot_sieve.support.arrays import batches, evenly

LOOK_WIDTH = 32  # How many of a segment's principal components count toward its episode's look. Set by hand.
# These bound the time and the memory. They were not tuned.
MEASURED_EPISODES = 10_000  # For a spread.
SAMPLED_POINTS = 2000  # For directions.


def looks_of(segments: Segments, episodes: np.ndarray | slice) -> np.ndarray:
    """(episodes, width): the first and last segments, so that the number of cuts does not show."""
    main_components = segments.vectors[:, :LOOK_WIDTH]
    return np.hstack([main_components[segments.firsts[episodes]], main_components[segments.lasts[episodes]]])


@dataclass(frozen=True)
class Points:
    """Indexed as an array of (episodes, width) is. They are made when asked for, since a million take 700 MB."""

    segments: Segments
    paths: Paths
    look_spread: float
    path_spread: float

    @staticmethod
    def of(segments: Segments, paths: Paths, models: np.ndarray) -> "Points":
        measured = models[evenly(len(models), MEASURED_EPISODES)]
        return Points(segments, paths, _spread(looks_of(segments, measured)), _spread(paths.flat[measured]))

    def __len__(self) -> int:
        return len(self.paths.points)

    def __getitem__(self, episodes: np.ndarray | slice) -> np.ndarray:
        return np.hstack([self.looks(episodes), self.paths.flat[episodes] / self.path_spread])

    def looks(self, episodes: np.ndarray | slice) -> np.ndarray:
        return looks_of(self.segments, episodes) / self.look_spread

    def along_main_directions(self, episodes: np.ndarray, count: int) -> np.ndarray:
        """(episodes, count): where these lie, in the directions in which they vary most."""
        sampled = episodes[evenly(len(episodes), SAMPLED_POINTS)]
        directions = main_directions(self[sampled], count)
        return np.concatenate([self[episodes[batch]] @ directions for batch in batches(len(episodes))])


def _spread(vectors: np.ndarray) -> float:
    return float(np.sqrt(vectors.var(axis=0).sum())) or 1.0
