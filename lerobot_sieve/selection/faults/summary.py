"""Sum up how each episode moves, and how its scene looks at its two ends."""

from dataclasses import dataclass

import numpy as np

from lerobot_sieve.selection.cutting.movement import Movement
from lerobot_sieve.selection.faults.grasps import Grasps, grasps_of
from lerobot_sieve.selection.geometry import pairwise_distances
from lerobot_sieve.selection.paths import Paths, speeds_of
from lerobot_sieve.support.padding import padded

STILL_SHARE_OF_SPEED = 0.25  # A frame is still below this share of the episode's speed when it moves. Set by hand.
# A brief move of a joint that is seldom used is very fast for that joint, and would make all else look still.
MAX_TIMES_USUAL_SPEED = 1.5  # Set by hand.
MIN_FRAMES = 4  # A shorter episode neither hesitates nor shakes.


@dataclass(frozen=True, kw_only=True)
class MovementSummary:
    """Each array has an entry for each episode."""

    fps: float
    paths: Paths
    lengths: np.ndarray  # In frames.
    hand_names: list[str]
    grasps: Grasps
    stillness: np.ndarray  # Share of the frames, between the first motion and the last, in which little moves.
    longest_stillness: np.ndarray  # (episodes, 2): its first frame and its end.
    shaking: np.ndarray  # Mean size of the command's second difference.
    roughest_frames: np.ndarray
    first_look_gaps: np.ndarray  # (episodes, episodes): how unlike their first frames are. All zero with no camera.
    last_look_gaps: np.ndarray

    @property
    def whole_frames(self) -> np.ndarray:
        """(episodes, 2)"""
        return np.column_stack([np.zeros_like(self.lengths), self.lengths])

    @property
    def last_second(self) -> np.ndarray:
        return self.second_from((self.lengths - round(self.fps)).clip(min=0))

    def second_from(self, starts: np.ndarray) -> np.ndarray:
        """(episodes, 2)"""
        return np.column_stack([starts, np.minimum(starts + max(round(self.fps), 1), self.lengths)])


def summarise(movement: Movement, paths: Paths, end_looks: np.ndarray, episodes: np.ndarray) -> MovementSummary:
    """Of these episodes. `paths` and `end_looks` are those of all."""
    count = len(episodes)
    stillness = np.zeros(count)
    longest_stillness = np.zeros((count, 2), int)
    shaking = np.zeros(count)
    roughest_frames = np.zeros(count, int)
    lengths = movement.starts[episodes + 1] - movement.starts[episodes]
    batches = list(padded(movement.starts[episodes], lengths, MIN_FRAMES))
    speeds = [speeds_of(movement.positions[batch.rows]) * batch.is_real[:, 2:] for batch in batches]
    working_speeds = np.zeros(count)
    for batch, their_speeds in zip(batches, speeds, strict=True):
        working_speeds[batch.places] = _working_speeds(their_speeds)
    still_below = STILL_SHARE_OF_SPEED * working_speeds.clip(max=MAX_TIMES_USUAL_SPEED * np.median(working_speeds))
    for batch, their_speeds in zip(batches, speeds, strict=True):
        is_moving = (their_speeds >= still_below[batch.places, None]) & batch.is_real[:, 2:]
        stillness[batch.places], longest_stillness[batch.places] = _stillness(is_moving)
        second_differences = np.diff(movement.commands[batch.rows], 2, axis=1)
        roughness = np.einsum("efj->ef", np.abs(second_differences)) * batch.is_real[:, 2:]
        shaking[batch.places] = roughness.sum(axis=1) / (batch.lengths - 2)
        roughest_frames[batch.places] = roughness.argmax(axis=1)
    return MovementSummary(
        fps=movement.fps,
        paths=paths.only(episodes),
        lengths=lengths,
        hand_names=movement.grippers,
        grasps=grasps_of(movement, episodes),
        stillness=stillness,
        longest_stillness=longest_stillness,
        shaking=shaking,
        roughest_frames=roughest_frames,
        first_look_gaps=pairwise_distances(end_looks[episodes, 0]),
        last_look_gaps=pairwise_distances(end_looks[episodes, 1]),
    )


def _working_speeds(speeds: np.ndarray) -> np.ndarray:
    """For each row. Each frame is weighted by its own speed, so that a long wait does not lower it."""
    return np.square(speeds).sum(axis=1) / speeds.sum(axis=1).clip(min=1e-12)


def _stillness(is_moving: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each row, between its first motion and its last: the share that is still, and the longest stillness."""
    steps = np.arange(is_moving.shape[1])
    first_motion = is_moving.argmax(axis=1)
    latest_motion = np.maximum.accumulate(np.where(is_moving, steps, 0), axis=1)
    last_motion = latest_motion[:, -1]
    is_between = (first_motion[:, None] <= steps) & (steps <= last_motion[:, None])
    still_for = (steps - latest_motion) * is_between
    shares = np.count_nonzero(still_for, axis=1) / is_between.sum(axis=1)

    longest = still_for.max(axis=1)
    ends = np.where(longest > 0, still_for.argmax(axis=1) + 1, first_motion)
    return shares, np.column_stack([ends - longest, ends + 2])
