"""The scene at the end looks unlike that of the peers, though the scene at the start does not."""

from lerobot_sieve.selection.faults.check import Finding
from lerobot_sieve.selection.faults.comparison import Comparison


class LastLookCheck:
    def check(self, comparison: Comparison) -> Finding:
        return Finding(
            kind="last_look",
            spreads=comparison.last_look_spreads,
            frames=comparison.summary.last_second,
            wording=lambda _: "ends with a scene unlike that of similar episodes",
            means_failure=True,
        )
