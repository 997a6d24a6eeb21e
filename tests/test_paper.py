"""The steps of SIEVE as published, by hand and against a plain transcription of its equations."""

import math
from collections import Counter

import numpy as np
import pytest

from lerobot_sieve import PaperSettings
from lerobot_sieve.selection.ranking import exposure
from lerobot_sieve.selection.ranking.baselines import shortest_first
from lerobot_sieve.selection.ranking.paper import bucket_turns, rank_as_published
from lerobot_sieve.selection.ranking.patterns import buckets_of
from lerobot_sieve.selection.ranking.reuse import reuse_score
from lerobot_sieve.selection.ranking.segments import Segments, reduced_segments
from lerobot_sieve.selection.ranking.typicality import typicality_of
from tests.support import transcription

ABLATIONS = [{}, {"weights": "mean"}, {"primitives": False}, {"transitions": False}]


def segments_of(patterns, seed=0):
    labels = np.concatenate(patterns)
    vectors = 10 * np.eye(labels.max() + 1)[labels] + np.random.default_rng(seed).normal(0, 0.3, (len(labels), 1))
    return labels, Segments(vectors=vectors.astype(np.float32), starts=np.cumsum([0, *map(len, patterns)]))


def random_patterns(seed, count=60, k=5):
    rng = np.random.default_rng(seed)
    return [tuple(rng.integers(k, size=rng.integers(1, 5)).tolist()) for _ in range(count)]


def allocated(patterns, settings):
    labels, segments = segments_of(patterns)
    buckets = buckets_of(labels, segments)
    pattern_of_bucket = list(dict.fromkeys(patterns))
    return [pattern_of_bucket[bucket] for bucket in bucket_turns(labels, segments, buckets, settings)]


def test_reuse_score_by_hand():
    # The mean Jaccards are 2/3, 2/3 and 1/3, and the clusters lie in 3, 2 and 1 episodes.
    labels, segments = segments_of([(0, 1), (1, 0, 1), (0, 2)])
    assert reuse_score(labels, segments.owners) == pytest.approx((1 - 2 / 3) * math.log(2))


@pytest.mark.parametrize("seed", range(5))
def test_reuse_score_matches_the_transcription(seed):
    patterns = random_patterns(seed, k=9)
    labels, segments = segments_of(patterns)
    assert reuse_score(labels, segments.owners) == pytest.approx(transcription.reuse_score(patterns))


def test_allocation_by_hand():
    # Primitive 0 weighs 2/3 and all else 1/3. Times log 2, (0, 1) gains 4/3 at first, (0,) 1 and (2,) 2/3.
    # A second (0, 1) then gains 4/3 log 1.5 = 0.54, (0,) gains 0.50 and (2,) 0.46; after that (2,) leads.
    assert allocated([(0,), (0, 1), (0, 1), (2,)], PaperSettings()) == [(0, 1), (0, 1), (2,), (0,)]


@pytest.mark.parametrize("ablation", ABLATIONS)
@pytest.mark.parametrize("seed", range(4))
def test_every_step_takes_a_largest_gain(seed, ablation, monkeypatch):
    settings = PaperSettings(**ablation)
    patterns = random_patterns(seed, count=150)
    in_one_round = allocated(patterns, settings)
    monkeypatch.setattr(exposure, "MIN_CONTENDERS", 2)
    assert allocated(patterns, settings) == in_one_round
    weights = transcription.weights_of(patterns, settings)
    left = Counter(patterns)
    counts = Counter()
    for chosen in in_one_round:
        gains = {pattern: transcription.gain(pattern, counts, weights, settings) for pattern in +left}
        assert gains[chosen] == pytest.approx(max(gains.values()))
        left[chosen] -= 1
        counts += transcription.features_of(chosen, settings)
    assert not +left


def test_typicality_matches_the_transcription():
    vectors = np.random.default_rng(0).normal(size=(14, 6)).astype(np.float32)
    found = typicality_of(Segments(vectors=vectors, starts=np.arange(0, 15, 2)), np.array([0, 1, 0, 0, 1, 0, 0]))
    joined = vectors.reshape(7, 12).astype(float)
    for members in ([0, 2, 3, 5, 6], [1, 4]):
        assert found[members] == pytest.approx(transcription.cosines_to_medoid(joined[members]))


def test_a_bucket_gives_its_most_typical_episode_first():
    _, segments = segments_of([(0, 1), (2, 3), (4, 5)] * 8)
    for pick, sign in (("typical", -1), ("least_typical", 1)):
        ranking = rank_as_published(segments, PaperSettings(pick=pick), seed=0)
        assert sorted(ranking.order) == list(range(24))
        for bucket in set(ranking.buckets):
            members_in_order = ranking.order[ranking.buckets[ranking.order] == bucket]
            assert (np.diff(sign * ranking.typicality[members_in_order]) >= 0).all()


def test_pca_shrinks_with_the_data_and_keeps_its_distances():
    features = list(np.random.default_rng(0).normal(size=(5, 2, 300)))
    vectors = reduced_segments(features, starts=np.arange(0, 11, 2), models=np.arange(5), width=256).vectors
    flat = np.concatenate(features)
    assert vectors.shape == (10, 9)
    assert np.linalg.norm(vectors - vectors[0], axis=1) == pytest.approx(
        np.linalg.norm(flat - flat[0], axis=1), abs=1e-3
    )


def test_shortest_takes_the_same_share_of_each_task():
    order = shortest_first(lengths=np.array([9, 1, 5, 3, 90, 70]), tasks=np.array([0, 0, 0, 0, 1, 1]))
    assert set(order[:3]) == {1, 3, 5}
