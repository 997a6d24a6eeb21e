"""The grippers flip more or less often than the peers' do: a regrasp, or a missed grasp.

Counts of flips seldom vary, so they have no spread to measure by. Their spreads are set against the limits instead.
"""

import numpy as np

from lerobot_sieve.selection.faults.check import Finding
from lerobot_sieve.selection.faults.comparison import Comparison
from lerobot_sieve.selection.faults.limit import CLEAN_LIMIT, FLAWED_LIMIT
from lerobot_sieve.selection.faults.peers import PEERS

ACCEPTED_SHARE = 0.3  # A number of flips that this share of the peers reaches is a way of doing the task. Set by hand.


class GraspCheck:
    def check(self, comparison: Comparison) -> Finding:
        flips = comparison.summary.flips
        peers_flips = flips[comparison.peers]
        usual = _lower_median(peers_flips)
        extra = flips - usual

        # One flip more or less can be just the gripper's last move, falling on either side of the recording's end.
        is_slight = (np.abs(extra) == 1) & (flips > 0)
        peers_agreement = np.mean(peers_flips == usual[:, None], axis=1)
        spreads = np.where(is_slight, FLAWED_LIMIT * peers_agreement, CLEAN_LIMIT + np.abs(extra))
        spreads[_is_accepted(comparison, extra)] = 0
        return Finding(
            spreads=spreads,
            wording=lambda at: _wording(int(flips[at]), int(usual[at])),
            decisive_spreads=CLEAN_LIMIT,  # A regrasp also travels further and takes longer, but it is their cause.
        )


def _lower_median(counts: np.ndarray) -> np.ndarray:
    middle = (counts.shape[1] - 1) // 2
    return np.sort(counts, axis=1)[:, middle]


def _is_accepted(comparison: Comparison, extra: np.ndarray) -> np.ndarray:
    """Whether most of the nearest episodes flip as often, or enough of the peers are as far from the usual number."""
    flips = comparison.summary.flips
    nearest = comparison.circles[:, :PEERS]
    share_with_same_count = np.mean(flips[nearest] == flips[:, None], axis=1)
    further_out = (flips[comparison.peers] - flips[:, None]) * np.sign(extra)[:, None]
    share_as_far_out = np.mean(further_out >= 0, axis=1)
    return (share_with_same_count > 0.5) | (share_as_far_out >= ACCEPTED_SHARE)


def _wording(flips: int, usual: int) -> str:
    if flips == 0:
        return "never moves its gripper, where similar episodes do"
    others = f"flip it {_times(usual)}" if usual else "never do"
    facts = f"flips its gripper {_times(flips)}, where similar episodes {others}"
    if flips > usual + 1:
        return f"regrasps: {facts}"
    if flips < usual - 1:
        return f"misses a grasp: {facts}"
    return facts


def _times(count: int) -> str:
    return {1: "once", 2: "twice"}.get(count, f"{count} times")
