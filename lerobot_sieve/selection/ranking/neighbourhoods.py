"""Sets of episodes that are fair to compare, and few enough to compare every pair.

A task with enough episodes is its own neighbourhood. The rest, such as episodes that each have their own
instruction, are pooled. A large neighbourhood is halved along its main direction until its parts are small.
"""

from collections.abc import Iterator

import numpy as np

from lerobot_sieve.selection.ranking.segments import Segments
from lerobot_sieve.support.arrays import evenly, members_of

MIN_SIZE, MAX_SIZE = 8, 600
LOOK_WIDTH = 32
MAX_STAND_INS = 12


def looks_of(segments: Segments) -> np.ndarray:
    """(episodes, 2 * LOOK_WIDTH): the first and last segments, so that how often an episode was cut does not show."""
    main = segments.vectors[:, :LOOK_WIDTH]
    return np.hstack([main[segments.starts[:-1]], main[segments.starts[1:] - 1]])


def sizeable(groups: np.ndarray) -> np.ndarray:
    """The groups, with -1 for all that are too small to stand alone."""
    return np.where(np.bincount(groups + 1)[groups + 1] >= MIN_SIZE, groups, -1)


def neighbourhoods(tasks: np.ndarray, points: np.ndarray) -> list[np.ndarray]:
    return [part for members in members_of(sizeable(tasks)) for part in _halved(members, points)]


def distances(points: np.ndarray) -> np.ndarray:
    centred = (points - points.mean(0)).astype(float)
    squares = np.square(centred).sum(1)
    squared = squares[:, None] + squares - 2 * centred @ centred.T
    return np.sqrt(np.where(squared > 1e-12 * squares.max(), squared, 0))


def stand_ins(parts: list[np.ndarray], points: np.ndarray, ranks: np.ndarray) -> np.ndarray:
    """(episodes, MAX_STAND_INS), padded with -1: the nearest episode kept, as the budget shrinks.

    A row starts with the nearest better-ranked episode of the neighbourhood, and each next entry is the nearest
    that is ranked better still. So the first entry within a budget is the nearest kept episode under that budget.
    """
    found = np.full((len(ranks), MAX_STAND_INS), -1, np.int32)
    for members in parts:
        ranked = members[np.argsort(ranks[members])]
        apart = np.where(np.tri(len(ranked), k=-1, dtype=bool), distances(points[ranked]), np.inf)
        nearest_before = np.minimum.accumulate(np.c_[np.full(len(ranked), np.inf), apart[:, :-1]], axis=1)
        rows, columns = np.nonzero((apart < nearest_before)[:, ::-1])
        slots = np.arange(len(rows)) - np.searchsorted(rows, rows)
        fits = slots < MAX_STAND_INS
        found[ranked[rows[fits]], slots[fits]] = ranked[::-1][columns[fits]]
    return found


def main_directions(points: np.ndarray, count: int) -> np.ndarray:
    sample = points[evenly(len(points), 2000)]
    sample = sample - sample.mean(0)
    directions = np.linalg.eigh(sample.T @ sample)[1][:, ::-1][:, :count]
    return directions * np.sign(directions[np.abs(directions).argmax(0), np.arange(directions.shape[1])])


def _halved(members: np.ndarray, points: np.ndarray) -> Iterator[np.ndarray]:
    if len(members) <= MAX_SIZE:
        yield members
        return
    own = points[members]
    for half in np.array_split(members[np.argsort(own @ main_directions(own, 1)[:, 0], kind="stable")], 2):
        yield from _halved(np.sort(half), points)
