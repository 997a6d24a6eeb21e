"""SIEVE as published (arXiv 2607.06442), from step 3 on.

Exposure decides which bucket gives the next episode, and typicality decides which of its episodes that is.
"""

import numpy as np
from scipy import sparse

from lerobot_sieve.selection.ranking.exposure import allocate
from lerobot_sieve.selection.ranking.patterns import buckets_of, occurrences_of
from lerobot_sieve.selection.ranking.primitives import kmeans_primitives
from lerobot_sieve.selection.ranking.ranking import Ranking
from lerobot_sieve.selection.ranking.segments import Segments
from lerobot_sieve.selection.ranking.typicality import typicality_of
from lerobot_sieve.selection.settings import PaperSettings


def rank_as_published(segments: Segments, settings: PaperSettings, seed: int) -> Ranking:
    primitives = kmeans_primitives(segments, seed)
    buckets = buckets_of(primitives.labels, segments)
    turns = bucket_turns(primitives.labels, segments, buckets, settings)
    typicality = typicality_of(segments, buckets)
    sort_keys = {
        "typical": -typicality,
        "least_typical": typicality,
        "random": np.random.default_rng(seed).random(len(buckets)),
    }

    # Both lists go bucket by bucket, so a bucket's n-th turn gets its n-th episode.
    ranks_by_bucket = np.argsort(turns, kind="stable")
    episodes_by_bucket = np.lexsort((sort_keys[settings.pick], buckets))
    order = np.empty(len(buckets), np.int64)
    order[ranks_by_bucket] = episodes_by_bucket
    return Ranking(
        order=order, primitives=primitives.labels, buckets=buckets, k_curve=primitives.k_curve, typicality=typicality
    )


def bucket_turns(labels: np.ndarray, segments: Segments, buckets: np.ndarray, settings: PaperSettings) -> np.ndarray:
    """(episodes,): the bucket that gives the episode of each rank. `labels` are the segments' primitives."""
    _, first_of_each_bucket = np.unique(buckets, return_index=True)
    occurrences = occurrences_of(labels, segments)
    primitives = occurrences.primitives[first_of_each_bucket]
    transitions = occurrences.transitions[first_of_each_bucket]
    primitive_weights = _weights(primitives, settings, is_counted=settings.primitives)
    transition_weights = _weights(transitions, settings, is_counted=settings.transitions)
    amounts = sparse.hstack([primitives, transitions], format="csr")
    weights = np.concatenate([primitive_weights, transition_weights])
    return allocate(amounts, weights, capacity=np.bincount(buckets))


def _weights(counts: sparse.csr_array, settings: PaperSettings, *, is_counted: bool) -> np.ndarray:
    """For each column of (patterns, features): w = (the patterns that contain it) / (all patterns)."""
    pattern_count, feature_count = counts.shape
    if not is_counted:
        return np.zeros(feature_count)
    containing = np.bincount(counts.indices, minlength=feature_count)
    if settings.weights == "mean":
        return containing / containing.mean()
    return containing / pattern_count
