"""Step 3 of SIEVE: cluster segments into K primitives, with the K that has the best score by reuse.py."""

from dataclasses import dataclass

import numpy as np
from scipy.cluster import hierarchy
from sklearn.cluster import MiniBatchKMeans
from sklearn.metrics import pairwise_distances_argmin

from lerobot_sieve.selection.ranking.reuse import reuse_score
from lerobot_sieve.selection.ranking.segments import Segments, episodes_holding

TRIED_KS = 20  # The paper's.
SAMPLED_SHARE = 0.1  # Of the episodes, to choose K on. The paper's.

# The paper is silent on these. They were chosen by hand, to suit small datasets and to bound the time on large ones.
MAX_K = 256
MIN_SEGMENTS_PER_PRIMITIVE = 4  # On average.
MIN_EPISODES_PER_PRIMITIVE = 3  # In the default method. With more primitives, every episode has a pattern of its own.
MIN_CAPPED_K = 4
MIN_SAMPLED_EPISODES = 100
MAX_SAMPLED_EPISODES = 10_000
KMEANS_PASSES = 30
SEGMENTS_IN_TREE = 4000


@dataclass(frozen=True, kw_only=True)
class Primitives:
    labels: np.ndarray  # (segments,): each one's primitive. They count up as they first appear.
    k_curve: np.ndarray  # (tried, 2): each K, and its score.


def kmeans_primitives(segments: Segments, seed: int) -> Primitives:
    """As published: Mini-Batch K-Means, with K chosen on a random tenth of the episodes."""
    rows = segments.rows_of(_random_episodes(len(segments.counts), seed))
    sample = segments.vectors[rows]
    ks = _ks_to_try(sample, MAX_K)
    scores = [reuse_score(_kmeans(sample, k, seed), segments.owners[rows]) for k in ks]
    labels = _kmeans(segments.vectors, ks[np.argmax(scores)], seed)
    return Primitives(labels=_renumbered(labels), k_curve=np.column_stack([ks, scores]))


def ward_primitives(segments: Segments, models: np.ndarray) -> Primitives:
    """The same choice among the levels of one Ward tree. That minimises what k-means does, with no random start.

    The tree is grown from the episodes of `models`.
    """
    rows = segments.rows_of(episodes_holding(SEGMENTS_IN_TREE, segments.starts, models))
    sample = segments.vectors[rows]
    ks = _ks_to_try(sample, max(MIN_CAPPED_K, len(models) // MIN_EPISODES_PER_PRIMITIVE))
    if ks[-1] < 2:  # All segments are alike.
        return Primitives(labels=np.zeros(len(segments.vectors), np.int64), k_curve=np.array([[1.0, 0.0]]))
    tree = hierarchy.ward(sample)
    clusterings = [hierarchy.fcluster(tree, k, "maxclust") for k in ks]
    scores = [reuse_score(clustering, segments.owners[rows]) for clustering in clusterings]
    best = clusterings[np.argmax(scores)]
    centres = np.stack([sample[best == cluster].mean(0) for cluster in np.unique(best)])
    labels = pairwise_distances_argmin(segments.vectors, centres)
    return Primitives(labels=_renumbered(labels), k_curve=np.column_stack([ks, scores]))


def _random_episodes(count: int, seed: int) -> np.ndarray:
    wanted = int(np.clip(round(SAMPLED_SHARE * count), MIN_SAMPLED_EPISODES, MAX_SAMPLED_EPISODES))
    drawn = np.random.default_rng(seed).choice(count, min(wanted, count), replace=False)
    return np.sort(drawn)


def _ks_to_try(vectors: np.ndarray, at_most: int) -> np.ndarray:
    distinct_count = len(np.unique(vectors[:, 0]))
    most_worth_trying = max(2, len(vectors) // MIN_SEGMENTS_PER_PRIMITIVE)
    largest = min(MAX_K, at_most, distinct_count, most_worth_trying)
    smallest = min(2, largest)
    return np.unique(np.linspace(smallest, largest, TRIED_KS).round().astype(int))


def _kmeans(vectors: np.ndarray, k: int, seed: int) -> np.ndarray:
    return MiniBatchKMeans(k, random_state=seed, n_init=1, max_iter=KMEANS_PASSES).fit_predict(vectors)


def _renumbered(labels: np.ndarray) -> np.ndarray:
    """From 0, as they first appear."""
    _, first_uses, clusters = np.unique(labels, return_index=True, return_inverse=True)
    new_numbers = np.argsort(np.argsort(first_uses))
    return new_numbers[clusters]
