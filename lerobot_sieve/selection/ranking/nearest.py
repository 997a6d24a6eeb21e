"""Find the kept episode that is nearest to each dropped one, for every budget at once."""

import numpy as np

from lerobot_sieve.selection.geometry import pairwise_distances
from lerobot_sieve.selection.ranking.ranking import NO_EPISODE, Ranking

MAX_NEAREST = 12  # In a random order of n episodes a row needs about ln(n) entries, which is 6 for 600.


def nearest_better(neighbourhoods: list[np.ndarray], points: np.ndarray, ranks: np.ndarray) -> np.ndarray:
    """(episodes, MAX_NEAREST), padded with NO_EPISODE.

    A row starts with the nearest better-ranked episode of the neighbourhood, and each next entry is the nearest
    that is ranked better still. So the first entry within a budget is the nearest kept episode under that budget.
    """
    found = np.full((len(ranks), MAX_NEAREST), NO_EPISODE, np.int32)
    for members in neighbourhoods:
        best_first = members[np.argsort(ranks[members])]
        is_listed = _is_nearest_so_far(pairwise_distances(points[best_first]))
        # The worst-ranked episode that a row lists is its nearest, so rows are read from the right.
        rows, columns_from_right = np.nonzero(is_listed[:, ::-1])
        listed = best_first[::-1][columns_from_right]
        place_in_row = np.arange(len(rows)) - np.searchsorted(rows, rows)
        fits = place_in_row < MAX_NEAREST
        found[best_first[rows[fits]], place_in_row[fits]] = listed[fits]
    return found


def nearest_among(ranking: Ranking, is_wanted: np.ndarray) -> np.ndarray:
    """(episodes,): the nearest of the better episodes in each one's neighbourhood that is wanted, or NO_EPISODE."""
    listed = ranking.nearest_better
    if not listed.size:
        return np.full(len(is_wanted), NO_EPISODE)
    is_listed_and_wanted = (listed != NO_EPISODE) & is_wanted[listed]
    first_wanted = listed[np.arange(len(listed)), is_listed_and_wanted.argmax(1)]
    return np.where(is_listed_and_wanted.any(1), first_wanted, NO_EPISODE)


def nearest_kept(ranking: Ranking, is_kept: np.ndarray) -> np.ndarray:
    """(episodes,): NO_EPISODE for those that are kept themselves."""
    return np.where(is_kept, NO_EPISODE, nearest_among(ranking, is_kept))


def _is_nearest_so_far(distances: np.ndarray) -> np.ndarray:
    """Entry (i, j) says that j comes before i, and is nearer to i than all that come before j."""
    count = len(distances)
    comes_before = np.tri(count, k=-1, dtype=bool)
    to_earlier = np.where(comes_before, distances, np.inf)
    shifted_right = np.column_stack([np.full(count, np.inf), to_earlier[:, :-1]])
    nearest_so_far = np.minimum.accumulate(shifted_right, axis=1)
    return to_earlier < nearest_so_far
