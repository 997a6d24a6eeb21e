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
TINY = 1e-7
# lerobot's tools renumber these, and keep their old statistics, which no trainer reads.
RENUMBERED = ("index", "episode_index", "task_index")
WRONG = "is not that of the rows"


def column_problems(listing: Listing, statements: list[Stated]) -> Iterator[str]:
    """`statements` are of one column, and well shaped."""
    by_width: dict[int, Measured] = {}
    for stated in statements:
        width = prod(stated.values["mean"].shape[1:])
        if width not in by_width:
            by_width[width] = measure_episodes(listing, stated.key, width)
        true = by_width[width] if stated.is_by_episode else pooled(by_width[width])
        yield from _problems(listing, stated, true)


def _problems(listing: Listing, stated: Stated, true: Measured) -> Iterator[str]:
    # lerobot's statistics of values with NaN among them are NaN. We leave those values out instead.
    is_excused = true.has_gaps & ~np.isfinite(stated.flat("mean")) & (stated.key not in listing.motion_keys)
    is_comparable = (true.counted > 0) & ~is_excused
    if stated.key in RENUMBERED and not listing.is_ours:
        is_comparable[:] = False

    with np.errstate(invalid="ignore", over="ignore"):
        mismatches = _moment_mismatches(listing, stated, true) | _quantile_mismatches(listing, stated, true)
    for name, is_mismatch in mismatches.items():
        is_finite = np.isfinite(stated.flat(name))
        yield from stated.findings(name, ~is_finite & ~is_excused, "is NaN or infinite")
        yield from stated.findings(name, is_mismatch & is_finite & is_comparable, WRONG)
    if "count" in stated.values:
        yield from stated.findings("count", stated.flat("count") != true.rows, WRONG)


def _moment_mismatches(listing: Listing, stated: Stated, true: Measured) -> dict[str, np.ndarray]:
    slack = _slack(true)
    size = np.abs(true.mean)
    rounding = ROUNDING * size + TINY
    summing = 0 if listing.is_ours else SUMMING

    std = stated.flat("std")
    # lerobot subtracts the squared mean from the mean square, so its error in the variance grows with the mean.
    variance_slack = 2 * RANGE_SLACK * true.variance + 2 * summing * size**2 + rounding**2
    is_std_off = (std < 0) | (np.abs(std**2 - true.variance) > variance_slack)
    if not stated.is_by_episode:
        # Trainers divide by this one, so a value far too small does harm whatever its cause.
        is_std_off |= std < np.sqrt(true.variance) / 2 - rounding
    return {
        "min": np.abs(stated.flat("min") - true.min) > slack,
        "max": np.abs(stated.flat("max") - true.max) > slack,
        "mean": np.abs(stated.flat("mean") - true.mean) > slack + summing * size,
        "std": is_std_off,
    }


def _quantile_mismatches(listing: Listing, stated: Stated, true: Measured) -> dict[str, np.ndarray]:
    if not stated.values.keys() & QUANTILES:
        return {}
    absent = np.full_like(true.mean, np.nan)
    quantiles = np.stack([stated.flat(name) if name in stated.values else absent for name in QUANTILES], axis=1)
    slack = _slack(true)[:, None]
    is_low = quantiles < true.quantile_floor - slack
    is_high = quantiles > true.quantile_ceiling + slack
    is_wrong = is_low | is_high
    if not stated.is_by_episode:
        # Ours are exact. Those of others may be, too, or lie anywhere between that and lerobot's approximations.
        misses = misses_of_exact_quantiles(listing, stated.key, quantiles[0], slack[0, 0])[None]
        is_wrong = misses != 0
        if not listing.is_ours:
            is_wrong = (is_low & (misses < 0)) | (is_high & (misses > 0))
    return {name: is_wrong[:, at] for at, name in enumerate(QUANTILES) if name in stated.values}


def _slack(true: Measured) -> np.ndarray:
    return RANGE_SLACK * (true.max - true.min) + ROUNDING * np.abs(true.mean) + TINY
