"""Typical episodes first, and then those typical of what is still missing.

The first pick is the medoid. Each later one most reduces the summed distance from all episodes to their nearest
pick, so a crowd of near copies gets one early pick and a rare start gets its own.
"""

import numpy as np


def novelty(apart: np.ndarray, reliability: np.ndarray) -> np.ndarray:
    """Each episode's distance from those picked before it. An unreliable one neither asks for nor gives cover."""
    count = len(apart)
    gaps = np.full(count, 2 * apart.max() + 1e-9)
    gains = reliability @ (gaps[:, None] - apart)
    found, closed = np.zeros(count), np.zeros(count)
    for _ in range(count):
        pick = int(np.argmax(gains * reliability + closed))
        found[pick], closed[pick] = gaps[pick], -np.inf
        nearer = np.flatnonzero(apart[pick] < gaps)
        rows, was, now = apart[nearer], gaps[nearer, None], apart[pick, nearer, None]
        gains -= reliability[nearer] @ (was - rows.clip(now, was))
        gaps[nearer] = apart[pick, nearer]
    return found
