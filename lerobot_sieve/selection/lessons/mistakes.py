"""Tell a mistake that recurs from a way of doing the task, even under a method that looks for no faults."""

import numpy as np

from lerobot_sieve.selection.lessons.comparison import Comparison
from lerobot_sieve.selection.lessons.islands import MIN_SIZE

# These were set by hand.
MIN_TRAVEL_SHARE = 0.75  # Of the usual. Episodes that go less far, and end elsewhere, have stopped early.
USUAL_END_QUANTILE = 0.9
MAX_ROUGHNESS_RATIO = 2.5


def is_trusted(comparison: Comparison, members: np.ndarray) -> np.ndarray:
    """(members,): whether each shows a way of doing the task. None does if too few would be left."""
    is_steady = ~_grasps_differently(comparison, members)
    if is_steady.sum() < MIN_SIZE or _stops_early(comparison, members) or _shakes(comparison, members):
        return np.zeros(len(members), bool)
    return is_steady


def _grasps_differently(comparison: Comparison, members: np.ndarray) -> np.ndarray:
    """(members,): whether each has a whole grasp more than the others, or less. That is two flips."""
    others = comparison.others(members)
    differs = np.zeros(len(members), bool)
    for hand in range(comparison.performances[0].traces.shape[1]):
        flips = np.array([len(performance.stretches[hand][1:]) for performance in comparison.performances])
        extra_flips = np.abs(flips[members] - np.median(flips[others]))
        # Starting and ending in the other state each take a flip, or save one.
        allowed_flips = np.where(np.isin(members, comparison.unusual_starters(hand)), 2, 0)
        differs |= extra_flips - allowed_flips >= 2
    return differs


def _stops_early(comparison: Comparison, members: np.ndarray) -> bool:
    others = comparison.others(members)
    travel = comparison.paths.travel
    ends = comparison.paths.points[:, -1]
    end_gaps = np.linalg.norm(ends - np.median(ends[others], axis=0), axis=1)
    ends_elsewhere = end_gaps[members].min() > np.quantile(end_gaps[others], USUAL_END_QUANTILE)
    goes_less_far = np.median(travel[members]) < MIN_TRAVEL_SHARE * np.median(travel[others])
    return bool(ends_elsewhere and goes_less_far)


def _shakes(comparison: Comparison, members: np.ndarray) -> bool:
    roughness = np.array([_roughness(performance.poses) for performance in comparison.performances])
    usual_roughness = np.median(roughness[comparison.others(members)])
    return bool(np.median(roughness[members]) > MAX_ROUGHNESS_RATIO * usual_roughness)


def _roughness(poses: np.ndarray) -> float:
    """The size of the second differences for each unit of travel, so that a longer way is no rougher."""
    travel = np.abs(np.diff(poses, axis=0)).sum()
    return float(np.abs(np.diff(poses, 2, axis=0)).sum() / (travel or 1))
