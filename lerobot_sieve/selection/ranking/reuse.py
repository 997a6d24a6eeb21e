"""The paper's score for a clustering of segments: high where clusters recur, but episodes still differ.

With C_i the set of clusters in episode i,

    J = median over i of the mean over j != i of Jaccard(C_i, C_j)
    R = median over clusters of the number of episodes that contain it
    score = (1 - J) log R
"""

import numpy as np
from scipy import sparse

SETS_PER_BATCH = 512  # Bounds the memory, and changes no result.


def reuse_score(labels: np.ndarray, owners: np.ndarray) -> float:
    """`labels` gives each segment's cluster, and `owners` its episode."""
    _, episodes = np.unique(owners, return_inverse=True)
    _, clusters = np.unique(labels, return_inverse=True)
    contains = np.zeros((episodes.max() + 1, clusters.max() + 1), bool)
    contains[episodes, clusters] = True
    if len(contains) < 2:
        return 0.0
    overlap = np.median(_mean_jaccards(contains))
    reuse = np.median(contains.sum(0))
    return float((1 - overlap) * np.log(reuse))


def _mean_jaccards(contains: np.ndarray) -> np.ndarray:
    """(episodes,), from (episodes, clusters). Many episodes have the same set, so only distinct sets are compared."""
    packed = np.packbits(contains, axis=1)
    _, first_with_set, set_of_episode = np.unique(packed, axis=0, return_index=True, return_inverse=True)
    episodes_with_set = np.bincount(set_of_episode)
    sets = sparse.csr_array(contains[first_with_set].astype(np.int32))
    sizes = contains[first_with_set].sum(1)

    summed = np.empty(len(sizes))
    for first in range(0, len(sizes), SETS_PER_BATCH):
        batch = slice(first, first + SETS_PER_BATCH)
        shared = (sets[batch] @ sets.T).tocoo()
        united = sizes[first + shared.row] + sizes[shared.col] - shared.data
        jaccards = shared.data / united
        summed[batch] = np.bincount(shared.row, jaccards * episodes_with_set[shared.col])
    summed_over_others = summed[set_of_episode] - 1  # An episode's Jaccard with itself is 1.
    return summed_over_others / (len(contains) - 1)
