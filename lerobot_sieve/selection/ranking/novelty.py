"""How much each episode adds to the more typical episodes of its neighbourhood.

Episodes are picked one at a time. The first pick is the medoid, and each later one most reduces the summed distance
from all episodes to their nearest pick. So a crowd of near copies gets one early pick, and a rare start gets its own.
With an episode's gap its distance to the nearest earlier pick,

    novelty = gap / (gap + the median gap of the sound episodes)
"""

import numpy as np

from lerobot_sieve.selection.faults.reliability import SOUND


def novelty_of(distances: np.ndarray, reliability: np.ndarray) -> np.ndarray:
    """(episodes,), from 0 for a copy of an earlier pick toward 1."""
    gaps = gaps_when_picked(distances, reliability)
    is_sound = reliability >= min(SOUND, reliability.max())  # If none is sound, the best one stands for them.
    return gaps / (gaps + np.median(gaps[is_sound]) + 1e-12)


def gaps_when_picked(distances: np.ndarray, reliability: np.ndarray) -> np.ndarray:
    """An unreliable episode is picked late, and being near it counts for little."""
    count = len(distances)
    gaps = np.full(count, 2 * distances.max() + 1e-9)  # Before the first pick, further than any episode.
    # At (i, j): how much picking j would narrow the gap of i, for what i counts. A pick gains the sum of its column.
    narrowings = reliability[:, None] * (gaps[:, None] - distances)
    gains = narrowings.sum(axis=0)
    barred = np.zeros(count)  # Minus infinity once picked.
    found = np.zeros(count)
    for _ in range(count):
        pick = (gains * reliability + barred).argmax()
        found[pick] = gaps[pick]
        barred[pick] = -np.inf

        # Only the episodes whose gap this pick narrows change what the other picks would gain.
        (narrowed,) = (distances[pick] < gaps).nonzero()
        np.minimum(gaps, distances[pick], out=gaps)
        before = narrowings.take(narrowed, axis=0)
        lost = np.minimum(before, before[:, pick, None])
        narrowings[narrowed] = before - lost
        gains -= lost.sum(axis=0)
    return found
