"""Sets of episodes that are fair to compare, and few enough to compare every pair.

A sizeable task is its own neighbourhood. The rest, such as episodes that each have their own instruction, are pooled.
A large neighbourhood is halved along its main direction until the halves are small.
"""

from functools import partial
from itertools import chain

import numpy as np

from lerobot_sieve.selection.ranking.groups import sizeable
from lerobot_sieve.selection.ranking.points import Points
from lerobot_sieve.support.arrays import members_of
from lerobot_sieve.support.threads import CORES, thread_map

MAX_SIZE = 600  # Bounds the time, which grows faster than the square of the size. Not tuned.
# About half of the work on a neighbourhood holds the interpreter, so more threads would only contend.
NEIGHBOURHOOD_THREADS = min(CORES, 2)


def neighbourhoods_of(episodes: np.ndarray, tasks: np.ndarray, points: Points) -> list[np.ndarray]:
    """The episodes of each neighbourhood. Each of these is in exactly one. `tasks` and `points` are of all episodes."""
    groups = [episodes[members] for members in members_of(sizeable(tasks[episodes]))]
    return list(chain.from_iterable(thread_map(partial(_halved_until_small, points), groups, NEIGHBOURHOOD_THREADS)))


def _halved_until_small(points: Points, members: np.ndarray) -> list[np.ndarray]:
    if len(members) <= MAX_SIZE:
        return [members]
    along_direction = points.along_main_directions(members, 1)[:, 0]
    lower, upper = np.array_split(members[np.argsort(along_direction, kind="stable")], 2)
    return _halved_until_small(points, np.sort(lower)) + _halved_until_small(points, np.sort(upper))
