"""The robot goes a longer way than its peers do."""

import numpy as np

from lerobot_sieve.selection.faults.check import Finding
from lerobot_sieve.selection.faults.comparison import Comparison

MIN_SPREAD = 0.1  # Of the log of the ratio. Set by hand.


class TravelCheck:
    def check(self, comparison: Comparison) -> Finding:
        ratio = comparison.travel_ratio
        min_spread = MIN_SPREAD + comparison.rare_start_leeway
        return Finding(
            kind="detour",
            frames=comparison.summary.second_from(comparison.path_gaps.widest_frames),
            spreads=comparison.in_spreads(np.log(ratio), min_spread),
            wording=lambda at: f"travels {ratio[at]:.1f} times as far as similar episodes",
        )
