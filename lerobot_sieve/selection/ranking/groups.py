"""Which tasks and behaviours have enough episodes to be treated as groups of their own."""

import numpy as np

NO_GROUP = -1
MIN_GROUP_SIZE = 8  # Set by hand.


def group_sizes(groups: np.ndarray) -> np.ndarray:
    """For each episode, how many have the same group. NO_GROUP is counted like any other."""
    from_zero = groups - NO_GROUP
    return np.bincount(from_zero)[from_zero]


def sizeable(groups: np.ndarray) -> np.ndarray:
    """The same groups, with NO_GROUP in place of those that are too small."""
    return np.where(group_sizes(groups) >= MIN_GROUP_SIZE, groups, NO_GROUP)
