"""Step 3 of SIEVE: cluster segments into primitives, with the K that maximises (1 - J) log R.

With C_i the set of clusters in episode i,
    J = median over i of the mean over j != i of Jaccard(C_i, C_j), and
    R = median over clusters of the number of episodes that contain it.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.cluster import hierarchy
from sklearn.cluster import MiniBatchKMeans
from sklearn.metrics import pairwise_distances_argmin

from lerobot_sieve.selection.ranking.segments import Segments
from lerobot_sieve.support.arrays import evenly

CANDIDATE_COUNT, MAX_K, MIN_SEGMENTS_PER_PRIMITIVE = 20, 256, 4
SAMPLE_SHARE, MIN_SAMPLE, MAX_SAMPLE = 0.1, 100, 10_000
MAX_LINKED_SEGMENTS = 4000
SETS_PER_BATCH = 512


@dataclass(frozen=True)
class Primitives:
    labels: np.ndarray  # (segments,)
    k_curve: np.ndarray  # (candidates, 2): each K and its score


def reuse_score(labels: np.ndarray, owners: np.ndarray) -> float:
    """(1 - J) log R. `owners` gives each segment's episode."""
    episodes, clusters = (np.unique(values, return_inverse=True)[1] for values in (owners, labels))
    contains = np.zeros((episodes.max() + 1, clusters.max() + 1), bool)
    contains[episodes, clusters] = True
    if len(contains) < 2:
        return 0.0
    _, first, which, repeats = np.unique(
        np.packbits(contains, axis=1), axis=0, return_index=True, return_inverse=True, return_counts=True
    )
    sets, sizes = sparse.csr_array(contains[first].astype(np.int32)), contains[first].sum(1)
    summed = np.empty(len(first))
    for at in range(0, len(first), SETS_PER_BATCH):
        shared = (sets[at : at + SETS_PER_BATCH] @ sets.T).tocoo()
        jaccard = shared.data / (sizes[at + shared.row] + sizes[shared.col] - shared.data)
        summed[at : at + SETS_PER_BATCH] = np.bincount(shared.row, jaccard * repeats[shared.col])
    overlap = np.median((summed[which] - 1) / (len(contains) - 1))
    return float((1 - overlap) * np.log(np.median(contains.sum(0))))


def candidate_ks(vectors: np.ndarray) -> np.ndarray:
    distinct = len(np.unique(vectors[:, 0]))
    largest = min(MAX_K, distinct, max(2, len(vectors) // MIN_SEGMENTS_PER_PRIMITIVE))
    return np.unique(np.linspace(min(2, largest), largest, CANDIDATE_COUNT).round().astype(int))


def kmeans_primitives(segments: Segments, seed: int) -> Primitives:
    """As published: Mini-Batch K-Means, with K chosen on a random tenth of the episodes."""

    def clustered(vectors: np.ndarray, k: int) -> np.ndarray:
        return MiniBatchKMeans(k, random_state=seed, n_init=1, max_iter=30).fit_predict(vectors)

    count = len(segments.counts)
    size = min(count, int(np.clip(round(SAMPLE_SHARE * count), MIN_SAMPLE, MAX_SAMPLE)))
    rows = segments.rows_of(np.sort(np.random.default_rng(seed).choice(count, size, replace=False)))
    sample, ks = segments.vectors[rows], candidate_ks(segments.vectors[rows])
    scores = [reuse_score(clustered(sample, k), segments.owners[rows]) for k in ks]
    return Primitives(_by_first_use(clustered(segments.vectors, ks[np.argmax(scores)])), np.c_[ks, scores])


def ward_primitives(segments: Segments) -> Primitives:
    """The same criterion over the cuts of one Ward tree. That minimises what k-means does, but has no random start."""
    count = len(segments.counts)
    rows = segments.rows_of(evenly(count, max(1, MAX_LINKED_SEGMENTS * count // len(segments.vectors))))
    sample, ks = segments.vectors[rows], candidate_ks(segments.vectors[rows])
    if ks[-1] < 2:
        return Primitives(np.zeros(len(segments.vectors), np.int64), np.array([[1.0, 0.0]]))
    tree = hierarchy.ward(sample)
    cuts = [hierarchy.fcluster(tree, k, "maxclust") for k in ks]
    scores = [reuse_score(labels, segments.owners[rows]) for labels in cuts]
    best = cuts[np.argmax(scores)]
    centres = np.stack([sample[best == label].mean(0) for label in np.unique(best)])
    return Primitives(_by_first_use(pairwise_distances_argmin(segments.vectors, centres)), np.c_[ks, scores])


def _by_first_use(labels: np.ndarray) -> np.ndarray:
    _, first, dense = np.unique(labels, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[dense]
