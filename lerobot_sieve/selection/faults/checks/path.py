"""The robot takes a way that no blend of its peers' paths follows."""

from lerobot_sieve.selection.faults.check import Finding
from lerobot_sieve.selection.faults.comparison import Comparison

MIN_SPREAD = 0.008  # A share of how far the peers travel. Set by hand.


class PathCheck:
    def check(self, comparison: Comparison) -> Finding:
        gaps = comparison.path_gaps.on_the_way
        excess = comparison.excess_over_peers(gaps.to_blend)
        return Finding(
            kind="path",
            frames=comparison.summary.second_from(comparison.path_gaps.widest_frames),
            spreads=comparison.in_spreads(excess, MIN_SPREAD + gaps.allowance),
            wording=lambda _: "takes a path unlike that of similar episodes",
        )
