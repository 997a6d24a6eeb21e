"""The way that the robot goes in each episode, apart from its pace."""

from dataclasses import dataclass

import numpy as np

from lerobot_sieve.selection.cutting.movement import Movement
from lerobot_sieve.selection.joints.standardising import sampled_frames
from lerobot_sieve.support.arrays import evenly, runs

# All were set by hand.
PATH_POINTS = 16
PATH_WIDTH = 8  # How many of the positions' main axes a path keeps.
MIN_FRAMES = 4  # A shorter episode counts as standing at its first position.
FITTED_EPISODES = 2000  # Bounds the time that finding the axes takes.

PATH_FRACTIONS = np.linspace(0, 1, PATH_POINTS)


@dataclass(frozen=True, kw_only=True)
class Paths:
    points: np.ndarray  # (episodes, PATH_POINTS, width), evenly spaced along the way.
    frames: np.ndarray  # (episodes, PATH_POINTS): where each point is reached.
    travel: np.ndarray  # (episodes,): the length of the way.

    @property
    def flat(self) -> np.ndarray:
        """(episodes, PATH_POINTS * width)"""
        return self.points.reshape(len(self.points), -1)

    def only(self, episodes: np.ndarray) -> "Paths":
        return Paths(points=self.points[episodes], frames=self.frames[episodes], travel=self.travel[episodes])


def paths_of(movement: Movement, models: np.ndarray) -> Paths:
    """Of all episodes, along the axes in which those of `models` move most."""
    count = len(movement.cuts)
    main_axes = _main_axes(movement, models[evenly(len(models), FITTED_EPISODES)])
    points = np.zeros((count, PATH_POINTS, main_axes.shape[1]), np.float32)
    frames = np.zeros((count, PATH_POINTS), np.int32)
    travel = np.zeros(count)
    for episode in range(count):
        way = movement.positions[movement.frames_of(episode)] @ main_axes
        if len(way) < MIN_FRAMES:
            points[episode] = way[0]
            continue
        speeds = speeds_of(way)
        travelled = np.concatenate([[0], speeds[:1], speeds]).cumsum()  # By each frame.
        travel[episode] = travelled[-1]
        moments = np.interp(PATH_FRACTIONS * travelled[-1], travelled, np.arange(len(way)))
        before = moments.astype(int).clip(max=len(way) - 2)
        points[episode] = way[before] + (moments - before)[:, None] * (way[before + 1] - way[before])
        frames[episode] = before
    return Paths(points=points, frames=frames, travel=travel)


def speeds_of(points: np.ndarray) -> np.ndarray:
    """Over two frames, since a sensor that is read faster than it updates repeats every other value."""
    steps = points[2:] - points[:-2]
    return np.sqrt(np.square(steps).sum(1)) / 2


def _main_axes(movement: Movement, episodes: np.ndarray) -> np.ndarray:
    rows = runs(movement.starts[episodes], np.diff(movement.starts)[episodes])
    sample = movement.positions[sampled_frames(rows)]
    centred = sample - sample.mean(axis=0)
    least_first = np.linalg.eigh(centred.T @ centred).eigenvectors
    return least_first[:, ::-1][:, :PATH_WIDTH]
