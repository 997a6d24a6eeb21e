"""Stage 3 of SiMDex: reject matches whose numbers agree while the visible motion does not.

A window's descriptor is the histogram of flow directions in each of its thirds. Two are compared by cosine, once
each histogram's mean is taken away, since noise points everywhere and would make any two look alike. A match keeps
the share min(1, cosine / FULL_AGREEMENT) of its quality.
"""

from dataclasses import replace

import numpy as np

from lerobot_sieve.mining.matches import Matches
from lerobot_sieve.mining.windows import RATE, STEPS

STEPS_PER_PAIR, PHASES = 5, 3
PAIRS_PER_WINDOW = STEPS // STEPS_PER_PAIR
FULL_AGREEMENT = 0.7
LEAST_VISIBLE_MOTION = 0.005  # Pixels a pair, averaged over the picture.


def pair_numbers(steps: np.ndarray) -> np.ndarray:
    """(windows, PAIRS_PER_WINDOW). Pairs lie on one grid for each episode, so overlapping windows share them."""
    return np.rint(steps / STEPS_PER_PAIR).astype(int)[:, None] + np.arange(PAIRS_PER_WINDOW)


def pair_frames(numbers: np.ndarray, fps: float, length: int) -> np.ndarray:
    return np.rint((numbers[:, None] + [0, 1]) * STEPS_PER_PAIR * fps / RATE).astype(int).clip(max=length - 1)


def descriptors(histograms: np.ndarray) -> np.ndarray:
    """From (windows, PAIRS_PER_WINDOW, directions)."""
    count, _, directions = histograms.shape
    return (
        histograms.reshape(count, PHASES, PAIRS_PER_WINDOW // PHASES, directions)
        .mean(2)
        .reshape(count, PHASES * directions)
    )


def reranked(matches: Matches, robot: np.ndarray, human: np.ndarray, count: int) -> Matches:
    """`robot` and `human` are each match's descriptors. A human clip that cannot be read is dropped."""
    by_phase = (side.reshape(len(side), PHASES, side.shape[1] // PHASES) for side in (robot, human))
    a, b = ((side - side.mean(2, keepdims=True)).reshape(robot.shape) for side in by_phase)
    lengths = np.linalg.norm(a, axis=1) * np.linalg.norm(b, axis=1)
    # If the robot's camera shows nothing moving, as when its hand is out of view, flow has no say.
    has_say = robot.sum(1) / PHASES >= LEAST_VISIBLE_MOTION
    cosines = np.where(has_say, (a * b).sum(1) / lengths.clip(1e-12), np.nan)
    quality = matches.quality * np.where(has_say, (cosines / FULL_AGREEMENT).clip(0, 1), 1)
    readable = replace(matches, flow_similarity=cosines, quality=quality)[np.isfinite(human).all(1)]
    return readable.best_of_each_query(-readable.quality, count)
