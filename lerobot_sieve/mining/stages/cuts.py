"""The cuts that remove finalists. Each only marks what it removes, so that the run can say why a match went."""

import numpy as np

from lerobot_sieve.mining.fates import Fate
from lerobot_sieve.mining.matches import Matches
from lerobot_sieve.support.arrays import place_in_group


def cut_by_quality(finalists: Matches, min_quality: float, fate: Fate) -> Matches:
    """`fate` names the stage that gave the finalists their present quality."""
    return finalists.rejecting(finalists.quality < min_quality, fate)


def cut_to_matches(finalists: Matches, count: int) -> Matches:
    """Leave each query its best `count`. The result is in order of merit."""
    ordered = finalists.by_merit()
    places = place_in_group(ordered.queries, np.arange(len(ordered)))
    return ordered.rejecting(places >= count, Fate.OVER_MATCHES)


def cut_to_windows(finalists: Matches, window_count: int) -> Matches:
    """Leave the matches of at most this many distinct windows: every query's best before any query's second."""
    kept = finalists.kept()
    places = place_in_group(kept.queries, np.argsort(-kept.quality, kind="stable"))
    by_priority = kept.starts[np.lexsort((-kept.quality, places))]
    _, firsts = np.unique(by_priority, return_index=True)
    distinct = by_priority[np.sort(firsts)]
    has_room = np.isin(finalists.starts, distinct[:window_count])
    return finalists.rejecting(~has_room, Fate.OVER_KEEP)
