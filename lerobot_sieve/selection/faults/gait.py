"""How each episode moves, from nothing but the robot's own state and actions."""

from dataclasses import dataclass, fields

import numpy as np

PATH_POINTS, PATH_WIDTH = 16, 8
STILL_SHARE_OF_SPEED = 0.25
SAMPLED_FRAMES = 200_000


@dataclass(frozen=True)
class Gait:
    paths: np.ndarray  # (episodes, PATH_POINTS, width), evenly spaced along the way, so that pace does not show.
    lengths: np.ndarray
    flips: np.ndarray  # Of all grippers together.
    travel: np.ndarray  # Length of the path.
    stillness: np.ndarray  # Share of the frames, between the first motion and the last, in which little moves.
    jitter: np.ndarray  # Mean size of the command's second difference.

    def of(self, episodes: np.ndarray) -> "Gait":
        return Gait(*(getattr(self, spec.name)[episodes] for spec in fields(self)))


def standardised(values: np.ndarray) -> np.ndarray:
    """Put values of any unit on one scale, without blowing up the noise of a joint that is at rest."""
    values = values.astype(np.float32)
    for column, extent in enumerate(np.ptp(values, axis=0)):
        for turn in (2 * np.pi, 360):
            # An angle near the end of its range jumps by a whole turn when it barely moves.
            if 0.97 * turn < extent < 1.001 * turn and np.abs(np.diff(values[:, column])).max() > 0.9 * turn:
                centre = np.angle(np.exp(2j * np.pi * values[:, column] / turn).mean()) * turn / (2 * np.pi)
                values[:, column] = (values[:, column] - centre + turn / 2) % turn
    values -= values.mean(0, dtype=float).astype(np.float32)
    spread = values[:: max(1, len(values) // SAMPLED_FRAMES)].std(0)
    if (spread > 1e-7).any():
        values /= np.maximum(spread, 0.5 * np.median(spread[spread > 1e-7]))
    return values


def gait_of(positions: np.ndarray, commands: np.ndarray, starts: np.ndarray, flips: np.ndarray) -> Gait:
    """`positions` and `commands` are standardised, with all episodes' frames end to end."""
    count = len(starts) - 1
    sample = positions[:: max(1, len(positions) // SAMPLED_FRAMES)]
    main_axes = np.linalg.eigh(sample.T @ sample)[1][:, ::-1][:, :PATH_WIDTH]
    paths = np.zeros((count, PATH_POINTS, main_axes.shape[1]), np.float32)
    travel, stillness, jitter = np.zeros((3, count))
    stops = np.linspace(0, 1, PATH_POINTS)
    for episode, (start, end) in enumerate(zip(starts.tolist(), starts[1:].tolist(), strict=False)):
        points = positions[start:end] @ main_axes
        paths[episode] = points[0]
        if end - start < 4:
            continue
        # Over two frames, since a sensor that is read faster than it updates repeats every other value.
        speed = np.sqrt(np.square(points[2:] - points[:-2]).sum(1)) / 2
        covered = np.concatenate([[0], speed[:1], speed]).cumsum()
        travel[episode] = covered[-1]
        frames = np.interp(stops * covered[-1], covered, np.arange(end - start))
        before = frames.astype(int).clip(max=end - start - 2)
        paths[episode] = points[before] + (frames - before)[:, None] * (points[before + 1] - points[before])
        moving = np.flatnonzero(speed >= STILL_SHARE_OF_SPEED * np.square(speed).sum() / max(speed.sum(), 1e-12))
        stillness[episode] = 1 - len(moving) / (moving[-1] - moving[0] + 1)
        jitter[episode] = np.abs(np.diff(commands[start:end], 2, axis=0)).sum() / (end - start - 2)
    return Gait(paths, np.diff(starts), flips, travel, stillness, jitter)
