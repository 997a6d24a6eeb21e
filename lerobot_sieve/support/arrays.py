"""Small operations on arrays of groups and ranges."""

from collections.abc import Hashable, Iterable

import numpy as np

ROWS_PER_BATCH = 4096  # Bounds the memory, and changes no result.


def members_of(groups: np.ndarray) -> list[np.ndarray]:
    """The positions in each group, by ascending group: [7, 3, 7] gives [[1], [0, 2]]."""
    by_group = np.argsort(groups, kind="stable")
    group_starts = np.flatnonzero(np.diff(groups[by_group])) + 1
    return np.split(by_group, group_starts)


def place_in_group(groups: np.ndarray, order: np.ndarray) -> np.ndarray:
    """For each position, how many of its group come before it in `order`."""
    by_group = order[np.argsort(groups[order], kind="stable")]
    sorted_groups = groups[by_group]
    group_starts = np.searchsorted(sorted_groups, sorted_groups)
    places = np.empty(len(order), np.int64)
    places[by_group] = np.arange(len(order)) - group_starts
    return places


def numbered(keys: Iterable[Hashable]) -> np.ndarray:
    """Equal keys get one number, counting up as they first appear: ["b", "a", "b"] gives [0, 1, 0]."""
    number_of: dict[Hashable, int] = {}
    numbers = []
    for key in keys:
        numbers.append(number_of.setdefault(key, len(number_of)))
    return np.array(numbers, np.int64)


def runs(starts: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The ranges [start, start + count), end to end: starts [5, 0] and counts [2, 3] give [5, 6, 0, 1, 2]."""
    starts_in_result = np.cumsum(counts) - counts
    shifts = np.repeat(starts - starts_in_result, counts)
    return shifts + np.arange(counts.sum())


def evenly(count: int, at_most: int) -> np.ndarray:
    """At most that many of the positions 0 to count - 1, evenly spaced from the first to the last."""
    positions = np.linspace(0, count - 1, min(count, at_most))
    return np.unique(positions.round().astype(int))


def consecutive(numbers: np.ndarray) -> range | None:
    """The same numbers as a range, if each is one more than the last: [4, 5, 6] gives range(4, 7)."""
    if (np.diff(numbers) != 1).any():
        return None
    return range(numbers[0], numbers[-1] + 1)


def batches(count: int, size: int = ROWS_PER_BATCH) -> list[slice]:
    return [slice(first, first + size) for first in range(0, count, size)]
