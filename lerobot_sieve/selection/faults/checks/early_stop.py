"""The episode is shorter than its peers in both way and time. One that is only quick or only direct is sound."""

import numpy as np

from lerobot_sieve.selection.faults.check import Finding
from lerobot_sieve.selection.faults.comparison import Comparison

MIN_SPREAD = 0.1  # Of the log of the ratio. Set by hand.


class EarlyStopCheck:
    def check(self, comparison: Comparison) -> Finding:
        travel_ratio = comparison.travel_ratio
        larger_ratio = np.maximum(travel_ratio, comparison.length_ratio)
        return Finding(
            spreads=comparison.in_spreads(-np.log(larger_ratio), MIN_SPREAD),
            wording=lambda at: f"stops early, after {travel_ratio[at]:.0%} of the way that similar episodes go",
        )
