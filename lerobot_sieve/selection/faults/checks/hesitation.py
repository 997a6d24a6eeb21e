"""The robot stands still on its way for more of the time than its peers do."""

from lerobot_sieve.selection.faults.check import Finding
from lerobot_sieve.selection.faults.comparison import Comparison

MIN_SPREAD = 0.07  # A share of the episode's time. Set by hand.
SURE_SPREADS = 4


class HesitationCheck:
    def check(self, comparison: Comparison) -> Finding:
        stillness = comparison.summary.stillness
        excess = comparison.excess_over_peers(stillness)
        spreads = comparison.in_spreads(excess, MIN_SPREAD)
        return Finding(
            kind="hesitation",
            spreads=spreads,
            is_sure=spreads >= SURE_SPREADS,
            frames=comparison.summary.longest_stillness,
            wording=lambda at: f"hesitates for {stillness[at]:.0%} of its time, more than similar episodes",
        )
