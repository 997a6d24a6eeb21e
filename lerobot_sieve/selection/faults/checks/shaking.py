"""The commands are rougher than the peers' commands."""

import numpy as np

from lerobot_sieve.selection.faults.check import Finding
from lerobot_sieve.selection.faults.comparison import Comparison

SHAKING = "shaking"
MIN_SPREAD = 0.25  # Of the log of the ratio. Set by hand.
SURE_SPREADS = 5


class ShakingCheck:
    def check(self, comparison: Comparison) -> Finding:
        ratio = comparison.ratio_to_peers(comparison.summary.shaking)
        spreads = comparison.in_spreads(np.log(ratio), MIN_SPREAD)
        return Finding(
            kind=SHAKING,
            spreads=spreads,
            is_sure=spreads >= SURE_SPREADS,
            frames=comparison.summary.second_from(comparison.summary.roughest_frames),
            wording=lambda at: f"shakes {ratio[at]:.1f} times as much as similar episodes",
        )
