"""Step 5 of SIEVE: how typical each episode is of its bucket.

x_i joins the episode's z in order. The medoid has the largest summed cosine to the others, which is one dot
product with the sum of the unit vectors. An episode's typicality is its cosine to the medoid.
"""

import numpy as np

from lerobot_sieve.selection.ranking.segments import Segments
from lerobot_sieve.support.arrays import members_of

TIE_DECIMALS = 9  # The two episodes of a pair always tie. With rounding error gone, the first wins on any machine.


def typicality_of(segments: Segments, buckets: np.ndarray) -> np.ndarray:
    """(episodes,), from -1 to 1."""
    typicality = np.ones(len(buckets))
    for members in members_of(buckets):
        if len(members) > 1:
            joined = segments.vectors[segments.rows_of(members)].reshape(len(members), -1)
            typicality[members] = _cosines_to_medoid(joined.astype(float))
    return typicality.clip(-1, 1)


def _cosines_to_medoid(vectors: np.ndarray) -> np.ndarray:
    units = vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-12)
    summed_cosines = units @ units.sum(0)
    medoid = np.argmax(summed_cosines.round(TIE_DECIMALS))
    cosines = units @ units[medoid]
    cosines[medoid] = 1
    return cosines
