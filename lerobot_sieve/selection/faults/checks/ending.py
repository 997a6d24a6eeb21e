"""The robot ends where no blend of its peers' paths does."""

from lerobot_sieve.selection.faults.check import Finding
from lerobot_sieve.selection.faults.comparison import Comparison


class EndingCheck:
    def check(self, comparison: Comparison) -> Finding:
        return Finding(
            kind="ending",
            spreads=comparison.ending_spreads,
            frames=comparison.summary.last_second,
            wording=lambda _: "ends away from where similar episodes do",
            means_failure=True,
        )
