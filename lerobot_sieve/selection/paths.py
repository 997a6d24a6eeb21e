"""The way that the robot goes in each episode, apart from its pace."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lerobot_sieve.selection.cutting.movement import Movement
from lerobot_sieve.selection.geometry import main_directions, pairwise_distances, sizes_of
from lerobot_sieve.selection.joints.standardising import sampled_frames
from lerobot_sieve.support.arrays import evenly, runs
from lerobot_sieve.support.padding import Padded, padded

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

    @cached_property
    def distances(self) -> np.ndarray:
        """(episodes, episodes), so ask it only of a neighbourhood."""
        return pairwise_distances(self.flat)

    @cached_property
    def squared_distances(self) -> np.ndarray:
        return np.square(self.distances)

    def only(self, episodes: np.ndarray) -> "Paths":
        return Paths(points=self.points[episodes], frames=self.frames[episodes], travel=self.travel[episodes])


def paths_of(movement: Movement, models: np.ndarray) -> Paths:
    """Of all episodes, along the axes in which those of `models` move most."""
    count = len(movement.cuts)
    main_axes = _main_axes(movement, models[evenly(len(models), FITTED_EPISODES)])
    points = np.zeros((count, PATH_POINTS, main_axes.shape[1]), np.float32)
    frames = np.zeros((count, PATH_POINTS), np.int32)
    travel = np.zeros(count)
    lengths = np.diff(movement.starts)
    for episode in np.flatnonzero(lengths < MIN_FRAMES):
        points[episode] = movement.positions[movement.starts[episode]] @ main_axes
    for batch in padded(movement.starts[:-1], lengths, MIN_FRAMES):
        paths = _paths_along(movement.positions[batch.rows] @ main_axes, batch)
        points[batch.places] = paths.points
        frames[batch.places] = paths.frames
        travel[batch.places] = paths.travel
    return Paths(points=points, frames=frames, travel=travel)


def speeds_of(points: np.ndarray) -> np.ndarray:
    """(..., frames - 2), from (..., frames, width).

    Over two frames, since a sensor that is read faster than it updates repeats every other value.
    """
    steps = points[..., 2:, :] - points[..., :-2, :]
    return sizes_of(steps) / 2


def _paths_along(ways: np.ndarray, batch: Padded) -> Paths:
    """`ways` is (episodes, frames, width)."""
    speeds = speeds_of(ways) * batch.is_real[:, 2:]
    travelled = np.column_stack([np.zeros(len(ways)), speeds[:, 0], speeds]).cumsum(axis=1)  # By each frame.
    travel = travelled[:, -1]
    wanted = travel[:, None] * PATH_FRACTIONS  # (episodes, points), as are the arrays below.
    frames_reached = (travelled[:, None] <= wanted[..., None]).sum(axis=2)
    before = np.minimum(frames_reached, batch.lengths[:, None] - 1) - 1

    each = np.arange(len(ways))[:, None]
    step = travelled[each, before + 1] - travelled[each, before]
    share_of_step = np.divide(wanted - travelled[each, before], step, out=np.ones_like(step), where=step > 0)
    points = ways[each, before] + share_of_step[..., None] * (ways[each, before + 1] - ways[each, before])
    return Paths(points=points, frames=before, travel=travel)


def _main_axes(movement: Movement, episodes: np.ndarray) -> np.ndarray:
    rows = runs(movement.starts[episodes], np.diff(movement.starts)[episodes])
    sample = movement.positions[sampled_frames(rows)]
    return main_directions(sample, PATH_WIDTH)
