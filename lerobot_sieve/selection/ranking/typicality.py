"""Step 5 of SIEVE: how typical each episode is of its bucket.

x_i joins the episode's z in order. The medoid has the largest summed cosine to the others, which is one dot
product with the sum of the unit vectors. An episode's typicality is its cosine to the medoid.
"""

import numpy as np

from lerobot_sieve.selection.ranking.segments import Segments
from lerobot_sieve.support.arrays import members_of


def typicality(segments: Segments, buckets: np.ndarray) -> np.ndarray:
    cosines = np.ones(len(buckets))
    for members in members_of(buckets):
        if len(members) > 1:
            joined = segments.vectors[segments.rows_of(members)].reshape(len(members), -1).astype(float)
            units = joined / np.linalg.norm(joined, axis=1, keepdims=True).clip(1e-12)
            medoid = np.argmax((units @ units.sum(0)).round(9))  # Two episodes always tie, and the first wins.
            cosines[members] = units @ units[medoid]
            cosines[members[medoid]] = 1
    return cosines.clip(-1, 1)
