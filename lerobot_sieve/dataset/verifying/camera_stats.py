"""Check that a camera's statistics could be those of pictures.

They are not compared with the frames, because writers measure a sample, and before it is compressed.
"""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from lerobot_sieve.dataset.verifying.stated import QUANTILES, Stated

# Both are shares of the scale, which is 1 for colour and the greatest value for depth.
ROUNDING = 1e-3  # A quarter of one of a colour's 255 steps.
COMPRESSION = 0.1  # Not tuned. Quantiles may be measured later than the extremes, on frames that compression changed.
NOT_BETWEEN = "is not between its min and max"


def camera_problems(stated: Stated, is_depth: bool) -> Iterator[str]:
    """`stated` is well shaped. Colour runs from 0 to 1, whereas depth stays in the unit that it was recorded in."""
    range_problems = list(_range_problems(stated, is_depth))
    if range_problems:
        yield from range_problems
    else:
        yield from _order_problems(stated)


def _range_problems(stated: Stated, is_depth: bool) -> Iterator[str]:
    for name in stated.values:
        values = stated.flat(name)
        is_finite = np.isfinite(values)
        if not is_finite.all():
            yield from stated.problems(name, ~is_finite, "is NaN or infinite")
        elif name == "count":  # Of frames, sampled frames or pixels, as the writer chose.
            yield from stated.problems(name, values < 1, "is not positive")
        elif not is_depth:
            is_outside = (values < -ROUNDING) | (values > 1 + ROUNDING)
            yield from stated.problems(name, is_outside, "is outside 0 to 1")


def _order_problems(stated: Stated) -> Iterator[str]:
    low = stated.flat("min")
    high = stated.flat("max")
    scale = np.maximum(high, 1)
    slack = ROUNDING * scale

    mean = stated.flat("mean")
    is_outside = (mean < low - slack) | (mean > high + slack)
    yield from stated.problems("mean", is_outside, NOT_BETWEEN)

    std = stated.flat("std")
    is_too_small = (std < 0) | ((std == 0) & (high - low > slack))
    is_too_large = std > (high - low) / 2 + slack  # It is greatest with half the pixels at each extreme.
    yield from stated.problems("std", is_too_small | is_too_large, "does not fit its min and max")

    quantiles = {name: stated.flat(name) for name in QUANTILES if name in stated.values}
    for name, values in quantiles.items():
        overshoot = np.abs(values - values.clip(low, high))
        yield from stated.problems(name, overshoot > COMPRESSION * scale, NOT_BETWEEN)
    for lower, upper in pairwise(quantiles):
        is_above = quantiles[lower] > quantiles[upper] + slack
        yield from stated.problems(lower, is_above, f"is above its {upper}")
