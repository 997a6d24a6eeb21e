"""A gripper closes further than the peers' do, though it is told to go no further. So there is nothing in it."""

import numpy as np

from lerobot_sieve.selection.faults.check import Finding
from lerobot_sieve.selection.faults.comparison import DEVIATIONS_PER_MEDIAN, Comparison

MIN_SPREAD = 0.025  # Of the gripper's swing.
SURE_SPREADS = 5
MIN_GRASPING_SHARE = 0.6  # Of the peers.


class EmptyGraspCheck:
    def check(self, comparison: Comparison) -> Finding:
        """Both directions are tried, since only in closing can the same command stop short."""
        grasps = comparison.summary.grasps
        count = len(grasps.flips)
        reaches = grasps.reaches.reshape(count, -1)  # (episodes, hands * 2), as are the arrays below.
        commanded = grasps.commanded_reaches.reshape(count, -1)
        usual = _known_median(reaches[comparison.peers])
        among_peers = _known_median(np.abs(reaches[comparison.peers] - usual[:, None]))
        # A dozen peers can agree by chance, though the objects of the task differ in width.
        among_all = _known_median(np.abs(reaches - usual)[None, comparison.is_sound])
        spread = DEVIATIONS_PER_MEDIAN * np.fmax(among_peers, among_all)
        told_further = (commanded - _known_median(commanded[comparison.peers])).clip(min=0)
        by_hold = np.nan_to_num((reaches - usual - told_further) / np.maximum(spread, MIN_SPREAD))
        spreads = by_hold.max(axis=1, initial=0)

        frames = comparison.summary.whole_frames
        if by_hold.size:
            starts = grasps.reach_frames.reshape(count, -1)[np.arange(count), by_hold.argmax(axis=1)]
            frames = comparison.summary.second_from(starts)
        return Finding(
            kind="empty_grasp",
            spreads=spreads,
            is_sure=spreads >= SURE_SPREADS,
            frames=frames,
            wording=lambda _: "closes its gripper on nothing: it goes further than in similar episodes",
            means_failure=True,
        )


def _known_median(values: np.ndarray) -> np.ndarray:
    """Along the second axis, of those that are not NaN. It is NaN if too few are."""
    known = np.isfinite(values).sum(axis=1, keepdims=True)
    middle = np.take_along_axis(np.sort(values, axis=1), known // 2, axis=1)
    return np.where(known >= MIN_GRASPING_SHARE * values.shape[1], middle, np.nan)[:, 0]
