"""Find a few points that lie together, and far from all others."""

import numpy as np

from lerobot_sieve.selection.geometry import pairwise_distances

# These were set by hand.
MIN_SIZE = 3  # One or two episodes may be accidents. Three that agree were meant.
MAX_SIZE = 7  # A larger group is nearly enough.
MAX_SHARE = 0.2  # Of all points.

# The water around an island is wider than the island, and than this share of the median distance between two points.
# Few points leave wide gaps by chance, so the share is raised by a margin that is divided by their number. Both were
# chosen so that real groups are found, and random points seldom have an island, which tests/test_lessons.py checks.
MIN_WATER_SHARE = 0.7
CHANCE_MARGIN = 5


def is_rare(size: int, total: int) -> bool:
    """Whether a group is large enough to be meant, and small enough to be lacking."""
    return MIN_SIZE <= size <= min(MAX_SIZE, MAX_SHARE * total)


def islands_of(points: np.ndarray, min_water: float) -> list[np.ndarray]:
    """The rows of each island, ascending. No other point is within `min_water` of one, and no two overlap."""
    distances = pairwise_distances(points)
    usual_distance = np.median(distances[np.triu_indices(len(points), 1)])
    water_share = MIN_WATER_SHARE + CHANCE_MARGIN / len(points)
    min_water = max(min_water, water_share * usual_distance)
    nearest_first = np.argsort(distances, axis=1, kind="stable")
    sorted_distances = np.take_along_axis(distances, nearest_first, axis=1)

    islands = []
    is_taken = np.zeros(len(points), bool)
    for size in range(MAX_SIZE, 0, -1):
        if not is_rare(size, len(points)):
            continue
        # An island is the nearest neighbours of each of its points, and the next neighbour is across the water.
        for point in np.flatnonzero(sorted_distances[:, size] >= min_water):
            members = np.sort(nearest_first[point, :size])
            width = distances[np.ix_(members, members)].max()
            water = np.delete(distances[members], members, axis=1).min()
            if not is_taken[members].any() and water >= max(min_water, width):
                islands.append(members)
                is_taken[members] = True
    return islands
