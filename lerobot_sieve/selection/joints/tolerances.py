"""Learn how far each of the robot's values may stray while the robot still counts as idle.

Each value is measured only against itself, so units do not matter. Its tolerance is the largest of a small share of
its usual range, a few of its encoder's ticks, and a multiple of how much it moves while the robot rests.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lerobot_sieve.dataset.reading.motion import Motion
from lerobot_sieve.selection.joints.noise import noise_bounds
from lerobot_sieve.selection.joints.rates import find_rates
from lerobot_sieve.selection.joints.sample import Sample, windows_of

WINDOW_SECONDS = 0.5
MIN_WINDOW_FRAMES = 4

SHARE_OF_RANGE = 0.02
TICKS = 4.5  # An SO-101's unused joint wanders by up to four while a person holds its leader.
MIN_ENCODER_LEVELS = 10  # A value with fewer levels is a switch, of which every step is meant.
MIN_UNCOMMANDED_SHARE = 0.25  # Of the episodes. Fewer show no habit.
TIMES_MEDIAN_SETTLING = 1.5
SMALLEST = 1e-30  # Keeps a value that never changes from being divided by zero.


@dataclass(frozen=True, kw_only=True)
class Tolerances:
    """Each array is (channels,)."""

    window: int  # The frames in which stillness is judged.
    sizes: np.ndarray
    usual_settling: np.ndarray  # In tolerances: how far a value moves in the first window, though no command does.
    is_action: np.ndarray
    is_rate: np.ndarray  # A speed or a delta, which is idle only at zero.
    is_switch: np.ndarray

    @cached_property
    def is_position(self) -> np.ndarray:
        """A state that says where the robot is."""
        return ~self.is_action & ~self.is_rate


def learn_tolerances(motion: Motion, fps: float, robot_type: str | None) -> Tolerances:
    sample = Sample(motion)
    window = max(round(WINDOW_SECONDS * fps), MIN_WINDOW_FRAMES)
    windows = np.concatenate([windows_of(episode, window) for episode in sample.episodes])
    ticks = np.array([_tick(levels) for levels in sample.levels])
    least = np.maximum(SHARE_OF_RANGE * sample.usual_ranges, TICKS * ticks).clip(min=SMALLEST)
    sizes = least
    if windows.size:
        sizes = np.maximum(least, noise_bounds(windows, least, sample.usual_ranges))
        sizes = np.maximum(sizes, _inherited(sample, sizes))
    return Tolerances(
        window=window,
        sizes=sizes,
        usual_settling=_usual_settling(sample, sizes, window),
        is_action=motion.is_action,
        is_rate=find_rates(sample, sizes, robot_type),
        is_switch=ticks == 0,
    )


def _tick(levels: np.ndarray) -> float:
    return float(np.diff(levels).min()) if len(levels) >= MIN_ENCODER_LEVELS else 0.0


def _inherited(sample: Sample, sizes: np.ndarray) -> np.ndarray:
    """A joint smooths the noise of its command, which is still noise. So it may stray as far, for its range."""
    ranges = sample.usual_ranges
    shares = np.divide(sizes, ranges, out=np.zeros_like(sizes), where=ranges > 0)
    return ranges * (sample.follows * shares).max(axis=1)


def _usual_settling(sample: Sample, sizes: np.ndarray, window: int) -> np.ndarray:
    """A simulator's arm drops into place in the same way after every reset."""
    first_ranges = np.array([np.ptp(episode[:window], axis=0) for episode in sample.episodes]) / sizes
    is_uncommanded = (first_ranges[:, sample.motion.is_action] <= 1).all(axis=1)
    if is_uncommanded.mean() < MIN_UNCOMMANDED_SHARE:
        return np.zeros_like(sizes)
    return TIMES_MEDIAN_SETTLING * np.median(first_ranges[is_uncommanded], axis=0)
