"""SIEVE's equations, written as plainly as the paper states them. A pattern is a tuple of primitives."""

import math
from collections import Counter
from itertools import pairwise
from statistics import mean, median

import numpy as np


def reuse_score(patterns):
    sets = [set(pattern) for pattern in patterns]
    mean_jaccards = []
    for at, own in enumerate(sets):
        others = sets[:at] + sets[at + 1 :]
        mean_jaccards.append(mean(len(own & other) / len(own | other) for other in others))
    episodes_containing = Counter()
    for own in sets:
        episodes_containing.update(own)
    return (1 - median(mean_jaccards)) * math.log(median(episodes_containing.values()))


def features_of(pattern, settings):
    """A feature is a primitive, or a transition as a pair of them."""
    features = []
    if settings.primitives:
        features += pattern
    if settings.transitions:
        features += list(pairwise(pattern)) or [(pattern[0], None)]
    return Counter(features)


def weights_of(patterns, settings):
    distinct = set(patterns)
    containing = Counter()
    for pattern in distinct:
        containing.update(set(features_of(pattern, settings)))

    def divisor(feature):
        if settings.weights == "patterns":
            return len(distinct)
        return mean(count for other, count in containing.items() if type(other) is type(feature))

    return {feature: count / divisor(feature) for feature, count in containing.items()}


def gain(pattern, counts, weights, settings):
    total = 0
    for feature, added in features_of(pattern, settings).items():
        total += weights[feature] * (math.log(1 + counts[feature] + added) - math.log(1 + counts[feature]))
    return total


def allocate(patterns, settings, budget):
    weights = weights_of(patterns, settings)
    left = Counter(patterns)
    counts = Counter()
    chosen = []
    for _ in range(budget):
        best = max(+left, key=lambda pattern: gain(pattern, counts, weights, settings))
        chosen.append(best)
        left[best] -= 1
        counts += features_of(best, settings)
    return chosen


def cosine(first, second):
    return float(first @ second / np.linalg.norm(first) / np.linalg.norm(second))


def cosines_to_medoid(vectors):
    def summed_cosine(vector):
        return round(sum(cosine(vector, other) for other in vectors), 9)

    medoid = max(vectors, key=summed_cosine)
    return [cosine(vector, medoid) for vector in vectors]
