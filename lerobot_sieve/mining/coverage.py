"""Which of the robot's tasks and moments the pool has nothing like."""

import numpy as np

COVERED_SHARE = 0.3  # A task is uncovered if fewer of its queries than this have a match.


def uncovered_moments(episodes: np.ndarray, first: np.ndarray, last: np.ndarray, is_matched: np.ndarray) -> np.ndarray:
    """(moments, 3): the episode, first frame and last frame of each run of unmatched queries. Queries are in order."""
    continues = np.append(False, (episodes[1:] == episodes[:-1]) & (first[1:] <= last[:-1] + 1) & ~is_matched[:-1])
    begins = np.flatnonzero(~is_matched & ~continues)
    ends = np.flatnonzero(~is_matched & ~np.append((continues & ~is_matched)[1:], False))
    return np.c_[episodes[begins], first[begins], last[ends]]
