"""The default method: SIEVE's primitives, exposure and typical episodes, made safe for imperfect data.

An episode's gain is the paper's, with three changes:
  - its exposure is shared out over its distinct primitives and transitions, so repeating itself adds nothing;
  - the gain is scaled by its reliability, and by its novelty, which is low for a near copy of a more typical episode;
  - each sizeable task and behaviour has a floor.
"""

import numpy as np
from scipy import sparse

from lerobot_sieve.selection.faults.gait import Gait
from lerobot_sieve.selection.faults.reliability import PEERS, SOUND, judge
from lerobot_sieve.selection.ranking.exposure import allocate
from lerobot_sieve.selection.ranking.neighbourhoods import distances, looks_of, sizeable
from lerobot_sieve.selection.ranking.novelty import novelty
from lerobot_sieve.selection.ranking.patterns import buckets_of, occurrences
from lerobot_sieve.selection.ranking.primitives import ward_primitives
from lerobot_sieve.selection.ranking.ranking import Ranking
from lerobot_sieve.selection.ranking.segments import Segments
from lerobot_sieve.support.arrays import place_in_group

TASK_FLOOR, BEHAVIOUR_FLOOR = 0.7, 0.4  # Of the share that a random draw would give.
# The camera tells one scene from another, and the robot's path tells one start from another within a scene.
PATH_WEIGHT_FOR_PEERS, LOOK_WEIGHT_FOR_NOVELTY = 0.25, 0.5


def rank_by_sieve(segments: Segments, gait: Gait, tasks: np.ndarray, parts: list[np.ndarray]) -> Ranking:
    """`parts` are the neighbourhoods."""
    count, looks = len(tasks), looks_of(segments)
    reliability, fresh, faults = np.ones(count), np.ones(count), np.full(count, "", object)
    for members in parts:
        own = gait.of(members)
        by_look, by_path = (
            _in_peer_units(distances(points)) for points in (looks[members], own.paths.reshape(len(members), -1))
        )
        reliability[members], faults[members] = judge(own, np.hypot(by_look, PATH_WEIGHT_FOR_PEERS * by_path))
        gaps = novelty(np.hypot(LOOK_WEIGHT_FOR_NOVELTY * by_look, by_path), reliability[members])
        is_sound = reliability[members] >= min(SOUND, reliability[members].max())
        fresh[members] = gaps / (gaps + np.median(gaps[is_sound]) + 1e-12)

    primitives = ward_primitives(segments)
    shares = sparse.hstack([_shared_out(family) for family in occurrences(primitives.labels, segments)], format="csr")
    worth = (reliability * (fresh + 1e-3)) ** 2
    order = allocate(shares, np.sqrt(worth @ shares), np.ones(count), worth)
    order = order[np.argsort(reliability[order] < SOUND, kind="stable")]
    buckets = buckets_of(primitives.labels, segments)
    behaviours = np.where(reliability >= SOUND, primitives.labels[segments.starts[:-1]], -1)
    order = with_floor(with_floor(order, sizeable(behaviours), BEHAVIOUR_FLOOR), sizeable(tasks), TASK_FLOOR)
    scores = {"reliability": reliability, "novelty": fresh, "fault": faults.astype(bytes)}
    return Ranking(order, scores, primitives.labels, buckets, primitives.k_curve)


def with_floor(order: np.ndarray, groups: np.ndarray, floor: float) -> np.ndarray:
    """Move episodes up until each group has about `floor` of its share under every budget. Group -1 has no floor."""
    ranks, sizes = np.argsort(order), np.bincount(groups + 1)[groups + 1]
    due = (place_in_group(groups, order) / floor + 0.25) * len(order) / sizes
    return order[np.argsort(np.where(groups >= 0, np.minimum(ranks, due), ranks)[order], kind="stable")]


def _in_peer_units(apart: np.ndarray) -> np.ndarray:
    reach = np.median(np.sort(apart, axis=1)[:, min(2 * PEERS, len(apart) - 1)])
    return apart / (reach or apart.max() or 1)


def _shared_out(counts: sparse.csr_array) -> sparse.csr_array:
    distinct = np.diff(counts.indptr)
    return sparse.csr_array((np.repeat(1 / distinct, distinct), counts.indices, counts.indptr), counts.shape)
