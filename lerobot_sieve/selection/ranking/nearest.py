"""Find the kept episode that is nearest to each dropped one, from the lists of nearest_lists.py."""

import numpy as np

from lerobot_sieve.selection.ranking.ranking import NO_EPISODE, Ranking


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
