"""Sum up how each episode moves, from nothing but the robot's own state and actions."""

from dataclasses import dataclass

import numpy as np

from lerobot_sieve.selection.standardising import sampled_frames

# All were set by hand.
PATH_POINTS = 16
PATH_WIDTH = 8  # How many of the positions' main axes a path keeps.
STILL_SHARE_OF_SPEED = 0.25  # A frame is still below this share of the episode's speed when it moves.
MIN_FRAMES = 4  # A shorter episode counts as standing at its first position.

PATH_FRACTIONS = np.linspace(0, 1, PATH_POINTS)


@dataclass(frozen=True, kw_only=True)
class MovementSummary:
    """All but `paths` have one number for each episode."""

    paths: np.ndarray  # (episodes, PATH_POINTS, width), evenly spaced along the way, so that pace does not show.
    lengths: np.ndarray  # In frames.
    flips: np.ndarray  # Of all grippers together.
    travel: np.ndarray  # Length of the path.
    stillness: np.ndarray  # Share of the frames, between the first motion and the last, in which little moves.
    shaking: np.ndarray  # Mean size of the command's second difference.

    @property
    def flat_paths(self) -> np.ndarray:
        """(episodes, PATH_POINTS * width)"""
        return self.paths.reshape(len(self.paths), -1)

    def only(self, episodes: np.ndarray) -> "MovementSummary":
        return MovementSummary(
            paths=self.paths[episodes],
            lengths=self.lengths[episodes],
            flips=self.flips[episodes],
            travel=self.travel[episodes],
            stillness=self.stillness[episodes],
            shaking=self.shaking[episodes],
        )


def summarise(*, positions: np.ndarray, commands: np.ndarray, starts: np.ndarray, flips: np.ndarray) -> MovementSummary:
    """The arguments are the fields of a Movement."""
    count = len(starts) - 1
    main_axes = _main_axes(positions)
    paths = np.zeros((count, PATH_POINTS, main_axes.shape[1]), np.float32)
    travel = np.zeros(count)
    stillness = np.zeros(count)
    shaking = np.zeros(count)
    for episode in range(count):
        frames = slice(starts[episode], starts[episode + 1])
        points = positions[frames] @ main_axes
        if len(points) < MIN_FRAMES:
            paths[episode] = points[0]
            continue
        speeds = _speeds(points)
        travelled = np.concatenate([[0], speeds[:1], speeds]).cumsum()  # By each frame.
        travel[episode] = travelled[-1]
        paths[episode] = _evenly_along(points, travelled)
        stillness[episode] = _stillness(speeds)
        shaking[episode] = _shaking(commands[frames])
    return MovementSummary(
        paths=paths, lengths=np.diff(starts), flips=flips, travel=travel, stillness=stillness, shaking=shaking
    )


def _main_axes(positions: np.ndarray) -> np.ndarray:
    sample = sampled_frames(positions)
    least_first = np.linalg.eigh(sample.T @ sample).eigenvectors
    return least_first[:, ::-1][:, :PATH_WIDTH]


def _speeds(points: np.ndarray) -> np.ndarray:
    """Over two frames, since a sensor that is read faster than it updates repeats every other value."""
    steps = points[2:] - points[:-2]
    return np.sqrt(np.square(steps).sum(1)) / 2


def _evenly_along(points: np.ndarray, travelled: np.ndarray) -> np.ndarray:
    frames = np.interp(PATH_FRACTIONS * travelled[-1], travelled, np.arange(len(points)))
    before = frames.astype(int).clip(max=len(points) - 2)
    progress = (frames - before)[:, None]
    return points[before] + progress * (points[before + 1] - points[before])


def _stillness(speeds: np.ndarray) -> float:
    # Each frame is weighted by its own speed, so that a long wait does not lower the threshold.
    threshold = STILL_SHARE_OF_SPEED * np.square(speeds).sum() / max(speeds.sum(), 1e-12)
    moving = np.flatnonzero(speeds >= threshold)
    first_to_last = moving[-1] - moving[0] + 1
    return 1 - len(moving) / first_to_last


def _shaking(commands: np.ndarray) -> float:
    accelerations = np.diff(commands, 2, axis=0)
    return np.abs(accelerations).sum() / len(accelerations)
