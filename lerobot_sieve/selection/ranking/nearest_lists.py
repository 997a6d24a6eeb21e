"""List, for each episode, those that can be its nearest kept one. nearest.py reads the lists for a budget."""

from functools import partial

import numpy as np

from lerobot_sieve.selection.geometry import pairwise_distances
from lerobot_sieve.selection.ranking.neighbourhoods import NEIGHBOURHOOD_THREADS
from lerobot_sieve.selection.ranking.points import Points
from lerobot_sieve.selection.ranking.ranking import NO_EPISODE
from lerobot_sieve.support.threads import thread_map

MAX_NEAREST = 12  # In a random order of n episodes a row needs about ln(n) entries, which is 6 for 600.


def nearest_better(neighbourhoods: list[np.ndarray], points: Points, ranks: np.ndarray) -> np.ndarray:
    """(episodes, MAX_NEAREST), padded with NO_EPISODE.

    A row starts with the nearest better-ranked episode of the neighbourhood, and each next entry is the nearest
    that is ranked better still. So the first entry within a budget is the nearest kept episode under that budget.
    """
    in_order = [members[np.argsort(ranks[members])] for members in neighbourhoods]
    listed = thread_map(partial(_lists_within, points), in_order, NEIGHBOURHOOD_THREADS)
    found = np.full((len(ranks), MAX_NEAREST), NO_EPISODE, np.int32)
    for best_first, lists in zip(in_order, listed, strict=True):
        found[best_first] = lists
    return found


def _lists_within(points: Points, best_first: np.ndarray) -> np.ndarray:
    is_listed = _is_nearest_so_far(pairwise_distances(points[best_first]))
    # The worst-ranked episode that a row lists is its nearest, so rows are read from the right.
    rows, columns_from_right = np.nonzero(is_listed[:, ::-1])
    listed = best_first[::-1][columns_from_right]
    place_in_row = np.arange(len(rows)) - np.searchsorted(rows, rows)
    fits = place_in_row < MAX_NEAREST
    lists = np.full((len(best_first), MAX_NEAREST), NO_EPISODE)
    lists[rows[fits], place_in_row[fits]] = listed[fits]
    return lists


def _is_nearest_so_far(distances: np.ndarray) -> np.ndarray:
    """Entry (i, j) says that j comes before i, and is nearer to i than all that come before j."""
    count = len(distances)
    comes_before = np.tri(count, k=-1, dtype=bool)
    to_earlier = np.where(comes_before, distances, np.inf)
    shifted_right = np.column_stack([np.full(count, np.inf), to_earlier[:, :-1]])
    nearest_so_far = np.minimum.accumulate(shifted_right, axis=1)
    return to_earlier < nearest_so_far
