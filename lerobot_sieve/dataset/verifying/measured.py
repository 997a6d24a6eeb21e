"""The statistics of a column's rows, measured a file at a time and independently of the writer."""

from collections.abc import Iterator
from dataclasses import dataclass, fields

import numpy as np

from lerobot_sieve.dataset.columns import to_numpy
from lerobot_sieve.dataset.mix_columns import IS_HUMAN, MASKS
from lerobot_sieve.dataset.verifying.listing import Listing
from lerobot_sieve.dataset.verifying.stated import QUANTILES

LEVELS = np.array(list(QUANTILES.values()))[:, None]  # (quantiles, 1)
ROBOT_ONLY_PREFIX = "sieve.robot"  # In a mix, such a column holds placeholders on human rows.


@dataclass(frozen=True)
class Measured:
    """Arrays are (episodes or 1, width), unless noted. Where `counted` is zero, the others mean nothing."""

    rows: np.ndarray  # (episodes or 1, 1)
    counted: np.ndarray  # How many values are finite, and not placeholders.
    has_gaps: np.ndarray  # Whether any is not.
    min: np.ndarray
    max: np.ndarray
    mean: np.ndarray
    variance: np.ndarray
    # (episodes or 1, quantiles, width). Each way to compute a quantile gives a value between these two.
    quantile_floor: np.ndarray
    quantile_ceiling: np.ndarray


@dataclass(frozen=True)
class _FileValues:
    values: np.ndarray  # (rows, values), with NaN for all that is not counted.
    lengths: list[int]  # Of the file's episodes.


def measure_episodes(listing: Listing, key: str, width: int) -> Measured:
    """`width` is the number of values in a row, or the last axis of a matrix whose other axes are pooled."""
    episodes = []
    for file in _values_by_file(listing, key):
        ends = np.cumsum(file.lengths)
        for rows in np.split(file.values, ends[:-1]):
            episodes.append(_measure(rows.reshape(-1, width), len(rows)))
    stacked = {}
    for spec in fields(Measured):
        stacked[spec.name] = np.stack([getattr(episode, spec.name) for episode in episodes])
    return Measured(**stacked)


def pooled(episodes: Measured) -> Measured:
    """The whole dataset's. Its quantiles are bounded as lerobot approximates them.

    Older versions average the episodes' quantiles. Newer ones take the least of the episodes' up to the median,
    and the greatest above it. Resuming and merging give anything between those.
    """
    counted = episodes.counted.sum(0, keepdims=True)
    shares = episodes.counted / np.maximum(counted, 1)
    is_counted = episodes.counted > 0
    mean = (shares * episodes.mean).sum(0, keepdims=True)
    about_the_mean = episodes.variance + (episodes.mean - mean) ** 2
    variance = (shares * about_the_mean).sum(0, keepdims=True)
    minimum = episodes.min.min(0, initial=np.inf, where=is_counted)
    maximum = episodes.max.max(0, initial=-np.inf, where=is_counted)

    least = episodes.quantile_floor.min(0, keepdims=True, initial=np.inf, where=is_counted[:, None])
    greatest = episodes.quantile_ceiling.max(0, keepdims=True, initial=-np.inf, where=is_counted[:, None])
    mean_floor = (shares[:, None] * episodes.quantile_floor).sum(0, keepdims=True)
    mean_ceiling = (shares[:, None] * episodes.quantile_ceiling).sum(0, keepdims=True)
    return Measured(
        rows=episodes.rows.sum(0, keepdims=True),
        counted=counted,
        has_gaps=episodes.has_gaps.any(0, keepdims=True),
        min=np.where(counted, minimum, 0),
        max=np.where(counted, maximum, 0),
        mean=mean,
        variance=variance,
        quantile_floor=np.where(LEVELS <= 0.5, least, mean_floor),
        quantile_ceiling=np.where(LEVELS <= 0.5, mean_ceiling, greatest),
    )


def misses_of_exact_quantiles(listing: Listing, key: str, stated: np.ndarray, slack: np.ndarray) -> np.ndarray:
    """-1 where a stated quantile is below that of all the rows, 1 where it is above, and otherwise 0.

    Counting the values on each side of it needs no sorting, and so only one file in memory.

    Args:
        stated: (quantiles, width)
        slack: (width,)
    """
    width = len(slack)
    counted = np.zeros(width, int)
    under = np.zeros(stated.shape, int)
    not_over = np.zeros(stated.shape, int)
    for file in _values_by_file(listing, key):
        values = file.values.reshape(-1, width)
        counted += np.isfinite(values).sum(0)
        for at, quantile in enumerate(stated):
            under[at] += (values < quantile - slack).sum(0)
            not_over[at] += (values <= quantile + slack).sum(0)
    rank = LEVELS * (counted - 1)
    is_too_low = not_over <= np.floor(rank)
    is_too_high = under > np.ceil(rank)
    return np.select([is_too_low, is_too_high], [-1, 1])


def _values_by_file(listing: Listing, key: str) -> Iterator[_FileValues]:
    mask_key = MASKS.get(key, "")
    for name, episodes in listing.by_data_file.items():
        table = listing.store.table(name, [key, mask_key, IS_HUMAN])
        values = np.array(to_numpy(table[key]), float).reshape(len(table), -1)
        values[np.isinf(values)] = np.nan
        if mask_key in table.column_names:
            is_real = np.array(to_numpy(table[mask_key]), bool)
            values[~is_real] = np.nan
        if key.startswith(ROBOT_ONLY_PREFIX) and IS_HUMAN in table.column_names:
            is_human = np.array(to_numpy(table[IS_HUMAN]), bool)
            values[is_human] = np.nan
        yield _FileValues(values=values, lengths=[episode.length for episode in episodes])


def _measure(values: np.ndarray, rows: int) -> Measured:
    """Of one episode, so with no first axis."""
    is_counted = ~np.isnan(values)
    counted = is_counted.sum(0)
    mean = values.sum(0, where=is_counted) / np.maximum(counted, 1)
    variance = np.square(values - mean).sum(0, where=is_counted) / np.maximum(counted, 1)

    ordered = np.sort(values, axis=0)  # NaN goes last.
    ordered[0, counted == 0] = 0
    last = np.maximum(counted - 1, 0)
    rank = LEVELS * last
    positions = np.arange(values.shape[1])
    return Measured(
        rows=np.array([rows]),
        counted=counted,
        has_gaps=counted < len(values),
        min=ordered[0].copy(),  # A view would keep all the episode's values in memory.
        max=ordered[last, positions],
        mean=mean,
        variance=variance,
        quantile_floor=ordered[np.floor(rank).astype(int), positions],
        quantile_ceiling=ordered[np.ceil(rank).astype(int), positions],
    )
