"""SIEVE's equations, written as plainly as the paper states them."""

import math
from collections import Counter
from itertools import pairwise
from statistics import mean, median

import numpy as np


def reuse_score(patterns):
    sets = [set(pattern) for pattern in patterns]
    overlap = median(mean(len(a & b) / len(a | b) for j, b in enumerate(sets) if j != i) for i, a in enumerate(sets))
    return (1 - overlap) * math.log(median(sum(c in own for own in sets) for c in set().union(*sets)))


def features_of(pattern, settings):
    transitions = list(pairwise(pattern)) or [(pattern[0], None)]
    return Counter(list(pattern) * settings.primitives + transitions * settings.transitions)


def weights_of(patterns, settings):
    distinct = set(patterns)
    containing = Counter(feature for pattern in distinct for feature in features_of(pattern, settings))

    def divisor(feature):
        family = [
            count for other, count in containing.items() if isinstance(other, tuple) == isinstance(feature, tuple)
        ]
        return mean(family) if settings.weights == "mean" else len(distinct)

    return {feature: count / divisor(feature) for feature, count in containing.items()}


def gain(pattern, counts, weights, settings):
    own = features_of(pattern, settings)
    return sum(weights[f] * (math.log(1 + counts[f] + n) - math.log(1 + counts[f])) for f, n in own.items())


def allocate(patterns, settings, budget):
    weights, left, counts, chosen = weights_of(patterns, settings), Counter(patterns), Counter(), []
    for _ in range(budget):
        chosen.append(max(+left, key=lambda pattern: gain(pattern, counts, weights, settings)))
        left[chosen[-1]] -= 1
        counts += features_of(chosen[-1], settings)
    return chosen


def cosines_to_medoid(vectors):
    def cosine(a, b):
        return float(a @ b / np.linalg.norm(a) / np.linalg.norm(b))

    medoid = max(vectors, key=lambda a: round(sum(cosine(a, b) for b in vectors), 9))
    return [cosine(vector, medoid) for vector in vectors]
