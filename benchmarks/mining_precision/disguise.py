"""Make real hands look like somebody else's: another size, pace and place, with a real tracker's noise."""

from dataclasses import dataclass

import numpy as np
from scipy.interpolate import interp1d
from scipy.signal import savgol_filter
from scipy.spatial.transform import Rotation

from lerobot_sieve.hands.recordings import POINT_COUNT, WRIST, Recording
from lerobot_sieve.hands.tracks import frames_at, tracks_of
from lerobot_sieve.mining.windows import RATE

PACES = (0.75, 1.33)
HAND_SIZES = (0.8, 1.2)
PROPORTIONS = (0.92, 1.08)  # Of each knuckle's and fingertip's distance from the wrist.
NOISE_FRAMES = 9  # Noise is what a parabola through this many frames leaves.


@dataclass(frozen=True)
class Disguised:
    points: np.ndarray  # (frames, 2, POINT_COUNT, 3), at RATE.
    source_frames: np.ndarray  # (frames,): the nearest in the recording.


def tracking_noise(humans: list[Recording]) -> np.ndarray:
    """(frames, POINT_COUNT, 3): that of every hand, end to end, wherever it was seen."""
    by_hand = []
    for recording in humans:
        points = recording.landmarks.points
        residuals = points - savgol_filter(points, NOISE_FRAMES, 2, axis=0)
        is_valid = tracks_of(recording, RATE).is_valid
        by_hand += [residuals[is_valid[:, side], side] for side in range(2)]
    return np.concatenate(by_hand)


def disguised(points: np.ndarray, fps: float, noise: np.ndarray, rng: np.random.Generator) -> Disguised:
    frames = frames_at(len(points), fps * rng.uniform(*PACES), RATE).clip(max=len(points) - 1)
    paced = interp1d(np.arange(len(points)), points, axis=0)(frames)

    wrists = paced[:, :, [WRIST]]
    scales = rng.uniform(*HAND_SIZES) * rng.uniform(*PROPORTIONS, size=(POINT_COUNT, 1))
    resized = wrists + (paced - wrists) * scales

    moved = resized @ Rotation.random(rng=rng).as_matrix() + rng.normal(size=3)
    noise_rows = np.arange(len(frames))[:, None] + rng.integers(len(noise), size=2)
    return Disguised(moved + noise[noise_rows % len(noise)], np.rint(frames).astype(int))
