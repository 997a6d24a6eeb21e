"""The robot ends away from where the best blend of its peers' paths does."""

from lerobot_sieve.selection.faults.check import Finding
from lerobot_sieve.selection.faults.comparison import Comparison

MIN_SPREAD = 0.01  # A share of how far the peers travel. Set by hand.


class EndingCheck:
    def check(self, comparison: Comparison) -> Finding:
        gaps = comparison.path_gaps.at_the_end
        excess = comparison.excess_over_peers(gaps.to_blend)
        return Finding(
            spreads=comparison.in_spreads(excess, MIN_SPREAD + gaps.allowance),
            wording=lambda _: "ends away from where similar episodes do",
        )
