"""The episode stops on the way: it goes less far than its peers, and does not get to where they end."""

import numpy as np

from lerobot_sieve.selection.faults.check import Finding
from lerobot_sieve.selection.faults.comparison import Comparison

MIN_SPREAD = 0.1  # Of the log of the ratio. Set by hand.
MAX_SURE_SHARE_OF_WAY = 0.85  # Where it also ends elsewhere.
MIN_SURE_ENDING_SPREADS = 3
MAX_PLAIN_SHARE_OF_WAY = 0.45  # Wherever it ends.


class EarlyStopCheck:
    def check(self, comparison: Comparison) -> Finding:
        """One that is only quick or only direct is sound."""
        travel_ratio = comparison.travel_ratio
        larger_ratio = np.maximum(travel_ratio, comparison.length_ratio)
        spreads = comparison.in_spreads(-np.log(larger_ratio), MIN_SPREAD)
        ends_elsewhere = np.hypot(comparison.ending_spreads, comparison.last_look_spreads) >= MIN_SURE_ENDING_SPREADS
        is_cut_off = (travel_ratio <= MAX_SURE_SHARE_OF_WAY) & ends_elsewhere
        return Finding(
            kind="early_stop",
            spreads=spreads,
            is_sure=is_cut_off | ((larger_ratio <= MAX_PLAIN_SHARE_OF_WAY) & (spreads >= MIN_SURE_ENDING_SPREADS)),
            frames=comparison.summary.last_second,
            wording=lambda at: f"stops early, after {travel_ratio[at]:.0%} of the way that similar episodes go",
            means_failure=True,
        )
