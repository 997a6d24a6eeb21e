"""The default method: SIEVE's primitives, exposure and typical episodes, made safe for imperfect data.

Episodes are picked by the paper's gain in exposure (exposure.py), with four changes:
  - an episode's exposure is shared out over its distinct primitives and transitions, so repeating itself adds nothing;
  - its gain is scaled by its worth, (reliability * novelty) ^ 2;
  - odd episodes come after the sound ones, and each sizeable task and behaviour has a floor, which can move both up;
  - copies come after all those, and episodes with a fault come last.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy import sparse

from lerobot_sieve.selection.faults.checks.shaking import SHAKING
from lerobot_sieve.selection.faults.peers import PEERS
from lerobot_sieve.selection.faults.reliability import SOUND, judge
from lerobot_sieve.selection.faults.summary import summarise
from lerobot_sieve.selection.faults.verdict import Verdict
from lerobot_sieve.selection.geometry import pairwise_distances
from lerobot_sieve.selection.ranking.evidence import Evidence
from lerobot_sieve.selection.ranking.exposure import allocate
from lerobot_sieve.selection.ranking.floors import with_floors
from lerobot_sieve.selection.ranking.groups import NO_GROUP
from lerobot_sieve.selection.ranking.neighbourhoods import NEIGHBOURHOOD_THREADS
from lerobot_sieve.selection.ranking.novelty import novelty_of
from lerobot_sieve.selection.ranking.patterns import Occurrences, buckets_of, occurrences_of
from lerobot_sieve.selection.ranking.primitives import ward_primitives
from lerobot_sieve.selection.ranking.ranking import Ranking, moved_to_front, stored
from lerobot_sieve.support.threads import thread_map

# The camera tells one scene from another, and the robot's path tells one start from another within a scene. So peers
# are found mostly by look, and novelty mostly by path. All were set by hand.
PATH_WEIGHT_FOR_PEERS = 0.25
LOOK_WEIGHT_FOR_NOVELTY = 0.5
NOVELTY_PADDING = 1e-3  # Leaves copies some worth, so that they too have an order.
SCREENED_RELIABILITY = 1e-12  # Of an episode with a fault that needs no peers. It is less than any other.


@dataclass(frozen=True, kw_only=True)
class Scores:
    reliability: np.ndarray  # (episodes,)
    novelty: np.ndarray  # (episodes,)
    verdicts: dict[int, Verdict]  # By position.


def rank_by_sieve(evidence: Evidence) -> Ranking:
    segments = evidence.segments
    scores = _scores(evidence)
    primitives = ward_primitives(segments, evidence.models)

    worth = (scores.reliability * (scores.novelty + NOVELTY_PADDING)) ** 2
    order = _by_gain_in_exposure(occurrences_of(primitives.labels, segments), worth)

    ranking = Ranking(
        order=order,
        primitives=primitives.labels,
        buckets=buckets_of(primitives.labels, segments),
        k_curve=primitives.k_curve,
        reliability=scores.reliability,
        novelty=scores.novelty,
        originals=evidence.screening.originals,
        stored_verdicts=stored(scores.verdicts),
    )
    return replace(ranking, order=_in_tiers(ranking, scores, evidence))


def _in_tiers(ranking: Ranking, scores: Scores, evidence: Evidence) -> np.ndarray:
    is_sound = scores.reliability >= SOUND
    order = moved_to_front(ranking.order, np.flatnonzero(is_sound))
    worthy = order[ranking.is_worthy[order]]
    others = order[~ranking.is_worthy[order]]
    if not len(worthy):
        return others
    # A behaviour is the sound episodes that start with the same primitive.
    behaviours = np.where(is_sound, ranking.primitives[evidence.segments.firsts], NO_GROUP)
    floored = with_floors(np.arange(len(worthy)), behaviours=behaviours[worthy], tasks=evidence.tasks[worthy])
    return np.concatenate([worthy[floored], others])


def _scores(evidence: Evidence) -> Scores:
    """Score each episode within its own neighbourhood. A copy gets the verdict and the reliability of its original."""
    screening = evidence.screening
    count = len(evidence.tasks)
    has_succeeded = np.isin(np.arange(count), list(screening.successes))
    reliability = np.ones(count)
    novelty = np.zeros(count)
    verdicts: dict[int, Verdict] = {}
    scores_within = partial(_scores_within, evidence, has_succeeded)
    scored = thread_map(scores_within, evidence.neighbourhoods, NEIGHBOURHOOD_THREADS)
    for members, scores in zip(evidence.neighbourhoods, scored, strict=True):
        reliability[members] = scores.reliability
        novelty[members] = scores.novelty
        verdicts |= {int(members[at]): verdict for at, verdict in scores.verdicts.items()}

    reliability = reliability[screening.originals]
    verdicts = {at: verdicts[original] for at, original in enumerate(screening.originals) if original in verdicts}
    for at, verdict in screening.verdicts.items():
        if verdict.is_sure:
            reliability[at] = SCREENED_RELIABILITY
        if verdict.is_sure or at not in verdicts:
            verdicts[at] = verdict
    return Scores(reliability=reliability, novelty=novelty, verdicts=verdicts)


def _scores_within(evidence: Evidence, has_succeeded: np.ndarray, members: np.ndarray) -> Scores:
    """Of one neighbourhood, by the positions in it."""
    summary = summarise(evidence.movement, evidence.paths, evidence.end_looks, members)
    path_distances = _in_peer_units(summary.paths.distances)
    look_distances = _in_peer_units(pairwise_distances(evidence.points.looks(members)))
    scenes = evidence.scenes_of(members)
    scene_distances = look_distances if scenes is None else _in_peer_units(pairwise_distances(scenes))

    distances_for_peers = _combined(scene_distances, PATH_WEIGHT_FOR_PEERS * path_distances)
    judgement = judge(summary, distances_for_peers, has_succeeded[members])
    is_one_task = not np.ptp(evidence.tasks[members])
    verdicts = {}
    for at, verdict in judgement.verdicts.items():
        # Among other tasks, another path or number of grasps may be just what the instruction asks for.
        verdicts[at] = replace(verdict, is_sure=verdict.is_sure and (is_one_task or verdict.kind == SHAKING))

    distances_for_novelty = _combined(LOOK_WEIGHT_FOR_NOVELTY * look_distances, path_distances)
    novelty = novelty_of(distances_for_novelty, judgement.reliability)
    return Scores(reliability=judgement.reliability, novelty=novelty, verdicts=verdicts)


def _in_peer_units(distances: np.ndarray) -> np.ndarray:
    """The unit is the usual distance within which an episode finds twice PEERS others, so looks and paths compare."""
    furthest_peer = min(2 * PEERS, len(distances) - 1)
    unit = np.median(np.partition(distances, furthest_peer, axis=1)[:, furthest_peer])
    return distances / (unit or distances.max() or 1)


def _combined(distances: np.ndarray, others: np.ndarray) -> np.ndarray:
    """As `np.hypot`, whose care for overflow makes it several times as slow."""
    return np.sqrt(np.square(distances) + np.square(others))


def _by_gain_in_exposure(occurrences: Occurrences, worth: np.ndarray) -> np.ndarray:
    shares = sparse.hstack([_shared_out(occurrences.primitives), _shared_out(occurrences.transitions)], format="csr")
    weights = np.sqrt(worth @ shares)  # A primitive or transition matters as far as worthy episodes hold it.
    return allocate(shares, weights, capacity=np.ones(len(worth)), scale=worth)


def _shared_out(counts: sparse.csr_array) -> sparse.csr_array:
    """Each row's entries become equal and sum to 1, whatever was counted."""
    entries_per_row = np.diff(counts.indptr)
    shares = np.repeat(1 / entries_per_row, entries_per_row)
    return sparse.csr_array((shares, counts.indices, counts.indptr), counts.shape)
