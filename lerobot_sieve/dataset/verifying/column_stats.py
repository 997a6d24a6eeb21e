"""Compare the statistics of a column of numbers with its rows."""

from collections.abc import Iterator
from math import prod

import numpy as np

from lerobot_sieve.dataset.verifying.listing import Listing
from lerobot_sieve.dataset.verifying.measured import Measured, measure_episodes, misses_of_exact_quantiles, pooled
from lerobot_sieve.dataset.verifying.stated import QUANTILES, Stated

RANGE_SLACK = 1e-3  # Five of the 5,000 bins that lerobot finds quantiles with.
ROUNDING = 1e-6  # A few steps of float32.
# Older lerobot sums an episode in float32. A constant summed over 3,000 rows is then off by up to 5e-5 of itself.
SUMMING = 1e-4
TINY = 1e-7  # About one step of float32 at 1. It leaves some slack for a column of zeros.
# lerobot's tools renumber these, and keep their old statistics, which no trainer reads.
RENUMBERED = ("index", "episode_index", "task_index")
WRONG = "is not that of the rows"


def column_problems(listing: Listing, statements: list[Stated]) -> Iterator[str]:
    """`statements` are of one column, and well shaped."""
    episodes_by_width: dict[int, Measured] = {}
    for stated in statements:
        width = prod(stated.values["mean"].shape[1:])
        if width not in episodes_by_width:
            episodes_by_width[width] = measure_episodes(listing, stated.key, width)
        measured = episodes_by_width[width]
        if not stated.is_by_episode:
            measured = pooled(measured)
        yield from _problems(listing, stated, measured)


def _problems(listing: Listing, stated: Stated, measured: Measured) -> Iterator[str]:
    # lerobot's statistics of values with NaN among them are NaN. We leave those values out instead.
    may_have_gaps = stated.key not in listing.motion_keys
    is_excused = may_have_gaps & measured.has_gaps & ~np.isfinite(stated.flat("mean"))
    is_comparable = (measured.counted > 0) & ~is_excused
    if stated.key in RENUMBERED and not listing.is_ours:
        is_comparable[:] = False

    with np.errstate(invalid="ignore", over="ignore"):
        mismatches = _moment_mismatches(listing, stated, measured) | _quantile_mismatches(listing, stated, measured)
    for name, is_mismatch in mismatches.items():
        is_finite = np.isfinite(stated.flat(name))
        yield from stated.problems(name, ~is_finite & ~is_excused, "is NaN or infinite")
        yield from stated.problems(name, is_mismatch & is_finite & is_comparable, WRONG)
    if "count" in stated.values:
        yield from stated.problems("count", stated.flat("count") != measured.rows, WRONG)


def _moment_mismatches(listing: Listing, stated: Stated, measured: Measured) -> dict[str, np.ndarray]:
    """By statistic, where it is wrong: (episodes or 1, width)."""
    slack = _slack(measured)
    summing = 0 if listing.is_ours else SUMMING
    mean_slack = slack + summing * np.abs(measured.mean)
    return {
        "min": np.abs(stated.flat("min") - measured.min) > slack,
        "max": np.abs(stated.flat("max") - measured.max) > slack,
        "mean": np.abs(stated.flat("mean") - measured.mean) > mean_slack,
        "std": _std_mismatches(stated, measured, summing),
    }


def _std_mismatches(stated: Stated, measured: Measured, summing: float) -> np.ndarray:
    size = np.abs(measured.mean)
    rounding = ROUNDING * size + TINY
    # lerobot subtracts the squared mean from the mean square, so its error in the variance grows with the mean.
    variance_slack = 2 * RANGE_SLACK * measured.variance + 2 * summing * size**2 + rounding**2
    std = stated.flat("std")
    is_wrong = (std < 0) | (np.abs(std**2 - measured.variance) > variance_slack)
    if not stated.is_by_episode:
        # Trainers divide by this one, so a value far too small does harm whatever its cause.
        is_wrong |= std < np.sqrt(measured.variance) / 2 - rounding
    return is_wrong


def _quantile_mismatches(listing: Listing, stated: Stated, measured: Measured) -> dict[str, np.ndarray]:
    """By quantile that is stated, where it is wrong: (episodes or 1, width)."""
    if stated.values.keys().isdisjoint(QUANTILES):
        return {}
    quantiles = _stated_quantiles(stated, measured)
    slack = _slack(measured)[:, None]
    is_low = quantiles < measured.quantile_floor - slack
    is_high = quantiles > measured.quantile_ceiling + slack
    is_wrong = is_low | is_high
    if not stated.is_by_episode:
        misses = misses_of_exact_quantiles(listing, stated.key, quantiles[0], slack[0, 0])[None]
        is_wrong = misses != 0
        # Ours are exact. Those of others may be, too, or lie anywhere between that and lerobot's approximations.
        if not listing.is_ours:
            is_wrong = (is_low & (misses < 0)) | (is_high & (misses > 0))
    return {name: is_wrong[:, at] for at, name in enumerate(QUANTILES) if name in stated.values}


def _stated_quantiles(stated: Stated, measured: Measured) -> np.ndarray:
    """(episodes or 1, quantiles, width), with NaN for those that are not stated."""
    quantiles = []
    for name in QUANTILES:
        if name in stated.values:
            quantiles.append(stated.flat(name))
        else:
            quantiles.append(np.full_like(measured.mean, np.nan))
    return np.stack(quantiles, axis=1)


def _slack(measured: Measured) -> np.ndarray:
    """How far a stated value may lie from the measured one."""
    return RANGE_SLACK * (measured.max - measured.min) + ROUNDING * np.abs(measured.mean) + TINY
