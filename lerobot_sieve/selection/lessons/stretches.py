"""What the arm and each hand do in one episode. Nothing here knows which way a trace closes."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from lerobot_sieve.selection.cutting.cuts import flips
from lerobot_sieve.selection.cutting.movement import Movement

# These were set by hand, from the traces of five real datasets.
MIN_TRAVEL_SHARE = 0.15  # Of how far the arm gets from its first pose. An arm that moves less stays in place.
TURN_SHARE = 0.35  # Of the same distance. A turn is measured over this much of the way on each side.
MAX_TURN_COSINE = 0.15  # So a right angle is a turn.


@dataclass(frozen=True, kw_only=True)
class Stretch:
    """The frames between two flips of one hand, or between a flip and an end of the episode."""

    start: int
    end: int
    is_high: bool  # Whether the trace is at its upper level.

    @property
    def frames(self) -> slice:
        return slice(self.start, self.end)


@dataclass(frozen=True, kw_only=True)
class Performance:
    """One episode's part of the movement."""

    fps: float
    poses: np.ndarray  # (frames, width)
    traces: np.ndarray  # (frames, hands)
    openings: np.ndarray  # (frames, hands)

    @cached_property
    def stretches(self) -> list[list[Stretch]]:
        """For each hand. One that never flips has none."""
        return [_stretches(trace) for trace in self.traces.T]

    def travels(self, start: int, end: int) -> bool:
        """Whether the arm goes anywhere in these frames."""
        return _extent(self.poses[start:end]) > MIN_TRAVEL_SHARE * self._whole_extent

    def turns_at(self, frame: int) -> bool:
        """Whether the arm comes to this frame from one direction, and leaves in quite another."""
        offsets = self.poses - self.poses[frame]
        distances = np.linalg.norm(offsets, axis=1)
        far_frames = np.flatnonzero(distances > TURN_SHARE * self._whole_extent)
        earlier = far_frames[far_frames < frame]
        later = far_frames[far_frames > frame]
        if not len(earlier) or not len(later):
            return False
        arriving = -offsets[earlier[-1]] / distances[earlier[-1]]
        leaving = offsets[later[0]] / distances[later[0]]
        return bool(arriving @ leaving < MAX_TURN_COSINE)

    @cached_property
    def _whole_extent(self) -> float:
        return _extent(self.poses)


def performance_of(movement: Movement, episode: int) -> Performance:
    rows = movement.frames_of(episode)
    return Performance(
        fps=movement.fps,
        poses=movement.positions[rows],
        traces=movement.traces[rows],
        openings=movement.openings[rows],
    )


def _stretches(trace: np.ndarray) -> list[Stretch]:
    frames = flips(trace, swing=1)
    if not frames:
        return []
    is_high = bool(trace[frames[0]] < trace[frames[0] - 1])
    stretches = []
    for start, end in pairwise([0, *frames, len(trace)]):
        stretches.append(Stretch(start=start, end=end, is_high=is_high))
        is_high = not is_high
    return stretches


def _extent(poses: np.ndarray) -> float:
    """How far the arm gets from the first of these poses. Unlike the length of its way, noise does not add up in it."""
    return float(np.linalg.norm(poses - poses[0], axis=1).max())
