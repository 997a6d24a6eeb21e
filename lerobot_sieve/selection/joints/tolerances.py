"""Learn how far each of the robot's values may stray while the robot still counts as idle.

Each value is measured only against itself, so units do not matter. Its tolerance is the largest of a small share of
its usual range, a few of its encoder's ticks, and a multiple of how much it moves while the robot rests.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lerobot_sieve.dataset.reading.motion import Motion
from lerobot_sieve.selection.joints.rates import find_rates
from lerobot_sieve.selection.joints.sample import Sample, windows_of

WINDOW_SECONDS = 0.5
MIN_WINDOW_FRAMES = 4

SHARE_OF_RANGE = 0.02
TICKS = 4.5  # An SO-101's unused joint wanders by up to four while a person holds its leader.
MIN_ENCODER_LEVELS = 10  # A value with fewer levels is a switch, of which every step is meant.
TIMES_NOISE = 3.0
RESTING_SHARE = 0.05  # Of all windows, the quietest.
NOISE_QUANTILE = 0.75  # Of a value's ranges in those.
MIN_ROUGH_REVERSALS = 0.3  # White noise turns back at 2 steps in 3, a random walk at 1 in 2, and a motion hardly ever.
MAX_SMOOTH_DETOUR = 1.1
MAX_RESTLESS_CONTRAST = 4  # Between a value's range in its median window and in its quietest.
MAX_RANGE_OF_NOISE = 7  # Over an episode, as a multiple of that in the median window. A random walk's is about 5.
TIMES_RANGE_OF_NOISE = 1.5
MIN_WORKING_SHARE = 0.5
MIN_SHARE_OF_EVEN_STEP = 0.25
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
        sizes = np.maximum(least, _noise_bounds(windows, least, sample.usual_ranges))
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


def _noise_bounds(windows: np.ndarray, least: np.ndarray, usual_ranges: np.ndarray) -> np.ndarray:
    """How far each value strays while the robot rests, or zero if that is no noise but slow work.

    It is noise if it is rough. A smooth value that moves as much at any time may be an idle arm that wanders, or a
    joint that works without a break. It is noise only if the steady values, which are still at times, do the work.
    """
    ranges = np.ptp(windows, axis=1)  # (windows, channels)
    quietest, median = np.quantile(ranges, [RESTING_SHARE, 0.5], axis=0)
    is_steady = quietest <= least / TIMES_NOISE
    steady_do_the_work = _share_at_work(windows[..., is_steady], least[is_steady]) >= MIN_WORKING_SHARE
    is_restless = ~is_steady & (median <= MAX_RESTLESS_CONTRAST * quietest)
    is_wandering = is_restless & steady_do_the_work

    unrest = np.log1p(ranges / least)[:, ~is_wandering].sum(axis=1)
    is_resting = unrest <= np.quantile(unrest, RESTING_SHARE)
    # Where a value is never still, its quietest windows hold slow work too, so it must be rough at other times as well.
    is_noisy = is_wandering | np.where(is_restless, _is_rough(windows), _is_rough(windows[is_resting]))
    is_slow_work = _is_smooth_move(windows[is_resting]) & ~is_wandering
    bounds = TIMES_NOISE * np.quantile(np.where(is_slow_work, 0, ranges[is_resting]), NOISE_QUANTILE, axis=0)

    # In a long wait, a value that is nothing but noise reaches as far as it ever does.
    is_only_noise = is_restless & (usual_ranges <= MAX_RANGE_OF_NOISE * median)
    bounds = np.where(is_only_noise, np.maximum(bounds, TIMES_RANGE_OF_NOISE * usual_ranges), bounds)
    return np.where(is_noisy, bounds, 0)


def _share_at_work(windows: np.ndarray, least: np.ndarray) -> float:
    """Of the steps between frames, and not of the windows, since a gripper can flip in most windows of a quick task."""
    ranges = np.ptp(windows, axis=1, keepdims=True)
    even_steps = ranges / windows.shape[1]
    is_moving = (ranges > least) & (np.abs(np.diff(windows, axis=1)) > MIN_SHARE_OF_EVEN_STEP * even_steps)
    return float(is_moving.any(axis=2).mean())


def _is_smooth_move(windows: np.ndarray) -> np.ndarray:
    """(windows, channels): whether it goes one way, or there and back. Noise goes to and fro, and so much further."""
    ways = np.abs(np.diff(windows, axis=1)).sum(axis=1)
    shortest_ways = 2 * np.ptp(windows, axis=1) - np.abs(windows[:, -1] - windows[:, 0])
    return ways <= MAX_SMOOTH_DETOUR * shortest_ways


def _is_rough(windows: np.ndarray) -> np.ndarray:
    directions = np.sign(np.diff(windows, axis=1))
    reversals = (directions[:, 1:] * directions[:, :-1] < 0).sum(axis=(0, 1))
    steps = (directions[:, 1:] != 0).sum(axis=(0, 1))
    return reversals > MIN_ROUGH_REVERSALS * steps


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
