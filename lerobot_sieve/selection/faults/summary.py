"""Sum up how each episode moves, and how its scene looks at its two ends."""

from dataclasses import dataclass

import numpy as np

from lerobot_sieve.selection.cutting.movement import Movement
from lerobot_sieve.selection.faults.grasps import Grasps, grasps_of
from lerobot_sieve.selection.faults.screening.moves import worst_run
from lerobot_sieve.selection.geometry import pairwise_distances
from lerobot_sieve.selection.paths import Paths, speeds_of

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
    speeds = [speeds_of(movement.positions[movement.frames_of(episode)]) for episode in episodes]
    working_speeds = np.array([_working_speed(of_episode) for of_episode in speeds])
    still_below = STILL_SHARE_OF_SPEED * working_speeds.clip(max=MAX_TIMES_USUAL_SPEED * np.median(working_speeds))
    for at, episode in enumerate(episodes):
        frames = movement.frames_of(episode)
        if frames.stop - frames.start < MIN_FRAMES:
            continue
        stillness[at], longest_stillness[at] = _stillness(speeds[at], still_below[at])
        roughness = np.abs(np.diff(movement.commands[frames], 2, axis=0)).sum(axis=1)
        shaking[at] = roughness.mean()
        roughest_frames[at] = roughness.argmax()
    return MovementSummary(
        fps=movement.fps,
        paths=paths.only(episodes),
        lengths=np.diff(movement.starts)[episodes],
        hand_names=movement.grippers,
        grasps=grasps_of(movement, episodes),
        stillness=stillness,
        longest_stillness=longest_stillness,
        shaking=shaking,
        roughest_frames=roughest_frames,
        first_look_gaps=pairwise_distances(end_looks[episodes, 0]),
        last_look_gaps=pairwise_distances(end_looks[episodes, 1]),
    )


def _working_speed(speeds: np.ndarray) -> float:
    """Each frame is weighted by its own speed, so that a long wait does not lower it."""
    return float(np.square(speeds).sum() / max(speeds.sum(), 1e-12))


def _stillness(speeds: np.ndarray, threshold: float) -> tuple[float, tuple[int, int]]:
    moving = np.flatnonzero(speeds >= threshold)
    is_still = speeds[moving[0] : moving[-1] + 1] < threshold
    longest, _ = worst_run(is_still, is_still)
    return is_still.mean(), (moving[0] + longest.first, moving[0] + longest.end + 2)
