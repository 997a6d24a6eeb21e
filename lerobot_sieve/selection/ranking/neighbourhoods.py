"""Sets of episodes that are fair to compare, and few enough to compare every pair.

A sizeable task is its own neighbourhood. The rest, such as episodes that each have their own instruction, are pooled.
A large neighbourhood is halved along its main direction until the halves are small.
"""

from collections.abc import Iterator

import numpy as np

from lerobot_sieve.selection.geometry import main_directions
from lerobot_sieve.selection.ranking.groups import sizeable
from lerobot_sieve.support.arrays import members_of

MAX_SIZE = 600  # Bounds the time, which grows faster than the square of the size. Not tuned.


def neighbourhoods_of(episodes: np.ndarray, tasks: np.ndarray, points: np.ndarray) -> list[np.ndarray]:
    """The episodes of each neighbourhood. Each of these is in exactly one. The arrays are of all episodes."""
    neighbourhoods: list[np.ndarray] = []
    for members in members_of(sizeable(tasks[episodes])):
        neighbourhoods.extend(_halved_until_small(episodes[members], points))
    return neighbourhoods


def _halved_until_small(members: np.ndarray, points: np.ndarray) -> Iterator[np.ndarray]:
    if len(members) <= MAX_SIZE:
        yield members
        return
    own_points = points[members]
    direction = main_directions(own_points, 1)[:, 0]
    along_direction = members[np.argsort(own_points @ direction, kind="stable")]
    for half in np.array_split(along_direction, 2):
        yield from _halved_until_small(np.sort(half), points)
