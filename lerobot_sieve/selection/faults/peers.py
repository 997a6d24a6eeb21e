"""Choose whom each episode is compared with.

An episode's circle is the episodes most like it. Its peers are the soundest of its circle. So whatever fills half of
a circle is a behaviour and no fault: 13 episodes, or 5% of a large neighbourhood.
"""

import numpy as np

# All were set by hand.
PEERS = 12
MIN_PEERS = 4
LARGE_CIRCLE_DIVISOR = 10  # In a large neighbourhood, a circle is a tenth of it.


def circles_of(distances: np.ndarray) -> np.ndarray:
    """(episodes, circle size): the others that are most like each episode, nearest first."""
    count = len(distances)
    wanted_size = max(2 * PEERS, count // LARGE_CIRCLE_DIVISOR)
    size_in_small_neighbourhood = max(count // 2, 2 * MIN_PEERS)
    size = min(wanted_size, size_in_small_neighbourhood, count - 1)
    to_others = distances + np.diag(np.full(count, np.inf))
    return _least_first(to_others, size)


def soundest_of(circles: np.ndarray, doubt: np.ndarray, limit: float) -> np.ndarray:
    """(episodes, peers): the nearest of each circle that are within the limit, and then the least doubtful."""
    half_circle = circles.shape[1] // 2
    peer_count = min(PEERS, max(MIN_PEERS, half_circle))
    doubt_of_faulty = np.where(doubt > limit, doubt, 0)
    soundest_first = np.argsort(doubt_of_faulty[circles], axis=1, kind="stable")
    return np.take_along_axis(circles, soundest_first[:, :peer_count], axis=1)


def _least_first(values: np.ndarray, count: int) -> np.ndarray:
    """The first `count` columns of a stable argsort of each row, without the cost of sorting the rest."""
    limits = np.partition(values, count - 1, axis=1)[:, count - 1, None]
    below_at_or_above = (values >= limits).astype(np.int8) + (values > limits)
    least = np.argsort(below_at_or_above, axis=1, kind="stable")[:, :count]
    order = np.argsort(np.take_along_axis(values, least, axis=1), axis=1, kind="stable")
    return np.take_along_axis(least, order, axis=1)
