"""Small operations on arrays of groups and ranges."""

import numpy as np


def members_of(groups: np.ndarray) -> list[np.ndarray]:
    """The positions in each group, by ascending group."""
    order = np.argsort(groups, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(groups[order])) + 1)


def place_in_group(groups: np.ndarray, order: np.ndarray) -> np.ndarray:
    """For each position, how many of its group come before it in `order`."""
    grouped = order[np.argsort(groups[order], kind="stable")]
    places = np.empty(len(order), np.int64)
    places[grouped] = np.arange(len(order)) - np.searchsorted(groups[grouped], groups[grouped])
    return places


def numbered(keys: list) -> np.ndarray:
    """Equal keys get one number, counting up as they first appear."""
    numbers: dict[object, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], np.int64)


def runs(starts: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The ranges [start, start + count), end to end."""
    return np.repeat(starts - (np.cumsum(counts) - counts), counts) + np.arange(counts.sum())


def evenly(count: int, at_most: int) -> np.ndarray:
    return np.unique(np.linspace(0, count - 1, min(count, at_most)).round().astype(int))
