"""A hand flips more or less often than the peers' hands do: a regrasp, or a missed grasp.

A hand that starts or ends in the other state than usual has one flip more or less for that, which is allowed. What is
left is a fault only as far as the peers agree, since in some tasks the number of grasps simply varies.
"""

from dataclasses import dataclass

import numpy as np

from lerobot_sieve.selection.faults.check import Finding
from lerobot_sieve.selection.faults.comparison import Comparison

MIN_SURE_AGREEMENT = 0.8  # The share of the peers that have the usual number of flips.
MAX_SHARE_ALIKE = 0.35  # Of its circle. If more are as far from the usual number, that is a way of doing the task.
# Peers are chosen for being sound, so they can agree where the task does not. Most others must have that number too.
MIN_SHARE_OF_CIRCLE = 0.75
MIN_SHARE_OF_ALL = 0.6
FAR_QUARTILE_RANGES = 2  # Beyond the quartile, where the number varies.
MAX_SURE_USUAL_FLIPS = 6  # Among more grasps, one more or less is ordinary.
SPREADS = 6.0  # Counts seldom vary, so they have no spread to measure by. This is past every limit.


@dataclass(frozen=True, kw_only=True)
class Difference:
    """Each is (episodes,), for the hand that differs most."""

    hands: np.ndarray
    flips: np.ndarray
    usual: np.ndarray
    is_odd: np.ndarray
    is_sure: np.ndarray

    def facts(self, at: int, hand_names: list[str]) -> str:
        hand = f"its gripper {hand_names[self.hands[at]]}" if len(hand_names) > 1 else "its gripper"
        others = f"flip it {_times(self.usual[at])}" if self.usual[at] else "never do"
        if not self.flips[at]:
            return f"never moves {hand}, where similar episodes {others}"
        return f"flips {hand} {_times(self.flips[at])}, where similar episodes {others}"


class RegraspCheck:
    def check(self, comparison: Comparison) -> Finding:
        summary = comparison.summary
        found = _difference(comparison, direction=1)
        frames = summary.whole_frames
        if summary.hand_names:
            frames = summary.grasps.briefest_hold[np.arange(len(frames)), found.hands]
        return Finding(
            kind="regrasp",
            spreads=SPREADS * found.is_odd,
            is_sure=found.is_sure,
            frames=frames,
            wording=lambda at: f"regrasps: {found.facts(at, summary.hand_names)}",
        )


class MissedGraspCheck:
    def check(self, comparison: Comparison) -> Finding:
        found = _difference(comparison, direction=-1)
        return Finding(
            kind="missed_grasp",
            spreads=SPREADS * found.is_odd,
            is_sure=found.is_sure,
            frames=comparison.summary.whole_frames,
            wording=lambda at: f"misses a grasp: {found.facts(at, comparison.summary.hand_names)}",
            means_failure=True,
        )


def _difference(comparison: Comparison, direction: int) -> Difference:
    """`direction` is 1 to look for more flips than usual, and -1 for fewer."""
    grasps = comparison.summary.grasps
    flips = grasps.flips  # (episodes, hands), as are the arrays below.
    if not flips.size:
        nothing = np.zeros(len(flips), int)
        return Difference(hands=nothing, flips=nothing, usual=nothing, is_odd=nothing > 0, is_sure=nothing > 0)
    peers = comparison.peers
    usual = np.sort(flips[peers], axis=1)[:, (peers.shape[1] - 1) // 2]
    agreement = np.mean(_excess(comparison, usual, peers, 1) <= 0, axis=1)
    agreement += np.mean(_excess(comparison, usual, peers, -1) <= 0, axis=1) - 1

    excess = _excess(comparison, usual, np.arange(len(flips))[:, None], direction)[:, 0]
    share_alike = np.mean(_excess(comparison, usual, comparison.circles, direction) >= excess[:, None], axis=1)
    is_unusual = (excess > 0) & (share_alike <= MAX_SHARE_ALIKE)
    in_circle = np.mean(flips[comparison.circles] == usual[:, None], axis=1)
    in_all = np.mean(flips[None] == usual[:, None], axis=1)
    is_a_rule = (in_circle >= MIN_SHARE_OF_CIRCLE) | (in_all >= MIN_SHARE_OF_ALL)
    low, high = np.quantile(direction * flips[comparison.circles], [0.25, 0.75], axis=1)
    is_far_out = direction * flips > high + FAR_QUARTILE_RANGES * np.maximum(high - low, 1)
    is_odd = is_unusual & (is_a_rule | is_far_out)
    is_sure = is_unusual & is_a_rule & (agreement >= MIN_SURE_AGREEMENT) & (usual <= MAX_SURE_USUAL_FLIPS)
    hands = np.argmax(1 * is_odd + is_sure, axis=1)
    worst = (np.arange(len(flips)), hands)
    return Difference(hands=hands, flips=flips[worst], usual=usual[worst], is_odd=is_odd[worst], is_sure=is_sure[worst])


def _excess(comparison: Comparison, usual: np.ndarray, others: np.ndarray, direction: int) -> np.ndarray:
    """(episodes, others, hands): the flips beyond each episode's usual number that a start or an end cannot explain."""
    grasps = comparison.summary.grasps
    flips = grasps.flips[others]
    usual = usual[:, None]
    has_usual_count = grasps.flips[comparison.peers] == usual
    allowed = np.zeros_like(flips)
    for rises in (grasps.first_rises, grasps.last_rises):
        usually_rises = 2 * (rises[comparison.peers] & has_usual_count).sum(axis=1) > has_usual_count.sum(axis=1)
        allowed += rises[others] != usually_rises[:, None]
    allowed = np.where(usual == 0, 1, allowed)
    allowed = np.where(flips == 0, 0, allowed)
    return direction * (flips - usual) - allowed


def _times(count: int) -> str:
    return {1: "once", 2: "twice"}.get(count, f"{count} times")
