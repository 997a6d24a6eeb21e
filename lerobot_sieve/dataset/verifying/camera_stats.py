"""Check that a camera's statistics could be those of pictures.

They are not compared with the frames, because writers measure a sample, and before it is compressed.
"""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from lerobot_sieve.dataset.verifying.stated import QUANTILES, Stated

ROUNDING = 1e-3  # Of the scale. It is a quarter of one of a colour's 255 steps.
# Of the scale. Quantiles may be measured later than the extremes, on frames that compression has changed.
COMPRESSION = 0.1


def camera_problems(stated: Stated, is_depth: bool) -> Iterator[str]:
    """`stated` is well shaped. Colour runs from 0 to 1, whereas depth stays in the unit that it was recorded in."""
    problems = list(_range_problems(stated, is_depth))
    yield from problems or _order_problems(stated)


def _range_problems(stated: Stated, is_depth: bool) -> Iterator[str]:
    for name in stated.values:
        values = stated.flat(name)
        if not np.isfinite(values).all():
            yield from stated.findings(name, ~np.isfinite(values), "is NaN or infinite")
        elif name == "count":  # Of frames, sampled frames or pixels, as the writer chose.
            yield from stated.findings(name, values < 1, "is not positive")
        elif not is_depth:
            yield from stated.findings(name, (values < -ROUNDING) | (values > 1 + ROUNDING), "is outside 0 to 1")


def _order_problems(stated: Stated) -> Iterator[str]:
    low = stated.flat("min")
    high = stated.flat("max")
    scale = np.maximum(high, 1)
    slack = ROUNDING * scale

    mean = stated.flat("mean")
    yield from stated.findings("mean", (mean < low - slack) | (mean > high + slack), "is not between its min and max")

    std = stated.flat("std")
    is_too_small = (std < 0) | ((std == 0) & (high - low > slack))
    is_too_large = std > (high - low) / 2 + slack
    yield from stated.findings("std", is_too_small | is_too_large, "does not fit its min and max")

    names = [name for name in QUANTILES if name in stated.values]
    for name in names:
        is_outside = np.abs(stated.flat(name) - stated.flat(name).clip(low, high)) > COMPRESSION * scale
        yield from stated.findings(name, is_outside, "is not between its min and max")
    for lower, upper in pairwise(names):
        yield from stated.findings(lower, stated.flat(lower) > stated.flat(upper) + slack, f"is above its {upper}")
