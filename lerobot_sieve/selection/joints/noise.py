"""Tell each value's noise from its work, with no label that says when the robot rests."""

import numpy as np

TIMES_NOISE = 3.0
RESTING_SHARE = 0.05  # Of all windows, the quietest.
NOISE_QUANTILE = 0.75  # Of a value's ranges in those.
MIN_ROUGH_REVERSALS = 0.3  # White noise turns back at 2 steps in 3, a random walk at 1 in 2, and a motion hardly ever.
MAX_SMOOTH_DETOUR = 1.1  # Times the shortest way through a window's two extremes.
MAX_RESTLESS_CONTRAST = 4  # Between a value's range in its median window and in its quietest.
MAX_RANGE_OF_NOISE = 7  # Over an episode, as a multiple of that in the median window. A random walk's is about 5.
TIMES_RANGE_OF_NOISE = 1.5
MIN_WORKING_SHARE = 0.5  # Of the time.
MIN_SHARE_OF_EVEN_STEP = 0.25  # Of the step with which a value would cover its window's range evenly.


def noise_bounds(windows: np.ndarray, least: np.ndarray, usual_ranges: np.ndarray) -> np.ndarray:
    """How far each value strays while the robot rests, or zero if that is no noise but slow work.

    It is noise if it is rough. A smooth value that moves as much at any time may be an idle arm that wanders, or a
    joint that works without a break. It is noise only if the steady values, which are still at times, do the work.

    Args:
        windows: (windows, frames, channels)
        least: (channels,): the tolerance of each value if it has no noise.
        usual_ranges: (channels,): over an episode.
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
