"""Tell a mistake that recurs from a way of doing the task, even under a method that looks for no faults."""

import numpy as np

from lerobot_sieve.selection.lessons.comparison import Comparison

# These were set by hand.
MIN_TRAVEL_SHARE = 0.75  # Of the usual. Episodes that go less far, and end elsewhere, have stopped early.
USUAL_END_QUANTILE = 0.9
MAX_ROUGHNESS_RATIO = 2.5


def looks_like_a_mistake(comparison: Comparison, members: np.ndarray) -> bool:
    return any(check(comparison, members) for check in (_grasps_differently, _stops_early, _shakes))


def _grasps_differently(comparison: Comparison, members: np.ndarray) -> bool:
    """Whether they have a whole grasp more than the others, or less."""
    others = comparison.others(members)
    for hand in range(comparison.performances[0].traces.shape[1]):
        stretches = [performance.stretches[hand] for performance in comparison.performances]
        flips = np.array([len(own[1:]) for own in stretches])
        extra_flips = abs(np.median(flips[members]) - np.median(flips[others]))
        if np.isin(members, comparison.unusual_starters(hand)).all():
            extra_flips -= 2  # Starting and ending in the other state each take a flip, or save one.
        if extra_flips >= 2:
            return True
    return False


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
