"""As much unrelated motion as is wanted, from little: real wrists joined to the real fingers of other episodes."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from lerobot_sieve.hands.recordings import WRIST, Recording
from lerobot_sieve.hands.tracks import tracks_of

FRAMES = 280
MIRROR = np.array([1, -1, 1])  # Across the palm, which turns a left hand into a right one.


@dataclass(frozen=True)
class Hand:
    """One real hand, where it was seen. Lengths are in metres."""

    path: np.ndarray  # (frames, 3)
    rotations: np.ndarray  # (frames, 3, 3)
    in_palm: np.ndarray  # (frames, points, 3), as of a right hand.


def hands_of(recordings: list[Recording]) -> list[Hand]:
    hands = []
    for recording in recordings:
        tracks = tracks_of(recording, recording.fps, smooth=False)
        in_body = recording.landmarks.points @ recording.landmarks.body[:, None, :3, :3]
        in_palm = (in_body - in_body[:, :, [WRIST]]) @ tracks.rotations
        in_palm[:, 0] *= MIRROR
        for side in range(2):
            is_valid = tracks.is_valid[:, side]
            if is_valid.mean() > 0.5:
                parts = (tracks.positions, tracks.rotations, in_palm)
                hands.append(Hand(*(values[is_valid, side] for values in parts)))
    return hands


def recombined(hands: list[Hand], rng: np.random.Generator) -> np.ndarray:
    """(FRAMES, 2, points, 3). Each part starts anywhere and runs to and fro, and the wrist's path is turned."""
    sides = []
    for mirror in (MIRROR, 1):
        wrist, fingers = (hands[at] for at in rng.integers(len(hands), size=2))
        at_wrist, at_fingers = (_to_and_fro(len(hand.path), rng) for hand in (wrist, fingers))
        path = wrist.path[at_wrist] @ Rotation.random(rng=rng).as_matrix()
        reaches = (fingers.in_palm[at_fingers] * mirror) @ wrist.rotations[at_wrist].swapaxes(1, 2)
        sides.append(path[:, None] + reaches)
    return np.stack(sides, axis=1)


def _to_and_fro(length: int, rng: np.random.Generator) -> np.ndarray:
    period = 2 * (length - 1)
    return np.abs((np.arange(FRAMES) + rng.integers(period)) % period - (length - 1))
