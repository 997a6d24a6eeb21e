"""SIEVE as published (arXiv 2607.06442), from step 3 on."""

import numpy as np
from scipy import sparse

from lerobot_sieve.selection.ranking.exposure import allocate
from lerobot_sieve.selection.ranking.patterns import buckets_of, occurrences
from lerobot_sieve.selection.ranking.primitives import kmeans_primitives
from lerobot_sieve.selection.ranking.ranking import Ranking
from lerobot_sieve.selection.ranking.segments import Segments
from lerobot_sieve.selection.ranking.typicality import typicality
from lerobot_sieve.selection.settings import PaperSettings


def rank_as_published(segments: Segments, settings: PaperSettings, seed: int) -> Ranking:
    primitives = kmeans_primitives(segments, seed)
    buckets = buckets_of(primitives.labels, segments)
    turns = allocate(*pattern_features(primitives.labels, segments, buckets, settings), np.bincount(buckets))
    cosines = typicality(segments, buckets)
    preference = {
        "typical": -cosines,
        "least_typical": cosines,
        "random": np.random.default_rng(seed).random(len(buckets)),
    }
    order = np.empty(len(buckets), np.int64)
    order[np.argsort(turns, kind="stable")] = np.lexsort((preference[settings.pick], buckets))
    return Ranking(order, {"typicality": cosines}, primitives.labels, buckets, primitives.k_curve)


def pattern_features(
    labels: np.ndarray, segments: Segments, buckets: np.ndarray, settings: PaperSettings
) -> tuple[sparse.csr_array, np.ndarray]:
    """Each pattern's counts of primitives and transitions, and their weights: w = (patterns containing it) / |P|."""
    examples = np.unique(buckets, return_index=True)[1]
    families = [family[examples] for family in occurrences(labels, segments)]
    weights = []
    for family, is_counted in zip(families, (settings.primitives, settings.transitions), strict=True):
        containing = np.bincount(family.indices, minlength=family.shape[1])
        weights.append(is_counted * containing / (containing.mean() if settings.weights == "mean" else len(examples)))
    return sparse.hstack(families, format="csr"), np.concatenate(weights)
