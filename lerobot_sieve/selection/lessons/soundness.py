"""Which episodes count as examples of a task."""

import numpy as np

from lerobot_sieve.selection.ranking.ranking import Ranking

# An episode of a rare way is bound to be called odd for one of these, since it has too few peers. None can be a fault.
HARMLESS_ODDITIES = ("path", "ending", "detour", "slow", "last_look")


def soundness(ranking: Ranking) -> np.ndarray:
    """(episodes,): whether it is no copy, and nothing suggests a mistake in it. True of all if none was judged."""
    if not ranking.is_judged:
        return np.ones(len(ranking.order), bool)
    is_harmless = [verdict is None or verdict.kind in HARMLESS_ODDITIES for verdict in ranking.verdicts()]
    return ranking.is_worthy & np.array(is_harmless)
