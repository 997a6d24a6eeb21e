"""The episode takes longer than its peers do."""

import numpy as np

from lerobot_sieve.selection.faults.check import Finding
from lerobot_sieve.selection.faults.comparison import Comparison

MIN_SPREAD = 0.2  # Of the log of the ratio. Set by hand.


class PaceCheck:
    def check(self, comparison: Comparison) -> Finding:
        ratio = comparison.length_ratio
        min_spread = MIN_SPREAD + comparison.rare_start_leeway
        return Finding(
            kind="slow",
            frames=comparison.summary.whole_frames,
            spreads=comparison.in_spreads(np.log(ratio), min_spread),
            wording=lambda at: f"takes {ratio[at]:.1f} times as long as similar episodes",
        )
