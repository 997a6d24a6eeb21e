"""The robot's windows."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from lerobot_sieve.hands.tracks import Tracks
from lerobot_sieve.mining.windows import ACTIVE, STEPS, HandFrames, is_seen_throughout, packed, summaries


@dataclass(frozen=True)
class Queries:
    """Only windows in which a hand does something: a pause must not drive a match."""

    frames: HandFrames
    starts: np.ndarray  # In `frames`.
    episodes: np.ndarray
    steps: np.ndarray  # Where each starts in its episode.
    fingers: np.ndarray  # (queries, 2, 5): those of the hands that are active.
    sketches: np.ndarray  # (2, queries, SKETCH_WIDTH)
    pauses: int

    def __len__(self) -> int:
        return len(self.starts)


def queries_of(episodes: Iterable[Tracks], stride: int) -> Queries:
    frames, parts, first, pauses = [], [], 0, 0
    for number, tracks in enumerate(episodes):
        frames.append(packed(tracks))
        steps = np.arange(0, frames[-1].shape[1] - STEPS, stride)
        activity, sketches = summaries(frames[-1], steps, is_seen_throughout(tracks.is_valid))
        fingers = (activity.T == ACTIVE)[..., None] & tracks.fingers
        moves = fingers.any(axis=(1, 2))
        parts.append(
            (
                first + steps[moves],
                np.full(moves.sum(), number),
                steps[moves],
                fingers[moves],
                sketches[:, moves].swapaxes(0, 1),
            )
        )
        first, pauses = first + frames[-1].shape[1], pauses + int((~moves).sum())
    starts, numbers, steps, fingers, sketches = map(np.concatenate, zip(*parts, strict=True))
    left, right = (np.concatenate([episode[side] for episode in frames]) for side in (0, 1))
    return Queries(HandFrames((left, right)), starts, numbers, steps, fingers, sketches.swapaxes(0, 1), pauses)
