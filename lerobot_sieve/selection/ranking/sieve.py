"""The default method: SIEVE's primitives, exposure and typical episodes, made safe for imperfect data.

Episodes are picked by the paper's gain in exposure (exposure.py), with four changes:
  - an episode's exposure is shared out over its distinct primitives and transitions, so repeating itself adds nothing;
  - its gain is scaled by its worth, (reliability * novelty) ^ 2;
  - the episodes with a fault come after all the others;
  - each sizeable task and behaviour has a floor, which can move any episode up.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from lerobot_sieve.selection.faults.peers import PEERS
from lerobot_sieve.selection.faults.reliability import SOUND, judge
from lerobot_sieve.selection.ranking.evidence import Evidence
from lerobot_sieve.selection.ranking.exposure import allocate
from lerobot_sieve.selection.ranking.floors import with_floors
from lerobot_sieve.selection.ranking.geometry import pairwise_distances
from lerobot_sieve.selection.ranking.groups import NO_GROUP
from lerobot_sieve.selection.ranking.novelty import novelty_of
from lerobot_sieve.selection.ranking.patterns import Occurrences, buckets_of, occurrences_of
from lerobot_sieve.selection.ranking.primitives import ward_primitives
from lerobot_sieve.selection.ranking.ranking import Ranking, moved_to_front

# The camera tells one scene from another, and the robot's path tells one start from another within a scene. So peers
# are found mostly by look, and novelty mostly by path. All were set by hand.
PATH_WEIGHT_FOR_PEERS = 0.25
LOOK_WEIGHT_FOR_NOVELTY = 0.5
NOVELTY_PADDING = 1e-3  # Leaves exact copies some worth, so that they too have an order.


@dataclass(frozen=True, kw_only=True)
class Scores:
    """Each is (episodes,), as the fields of Ranking with the same names."""

    reliability: np.ndarray
    novelty: np.ndarray
    faults: np.ndarray


def rank_by_sieve(evidence: Evidence) -> Ranking:
    segments = evidence.segments
    scores = _scores(evidence)
    primitives = ward_primitives(segments)

    worth = (scores.reliability * (scores.novelty + NOVELTY_PADDING)) ** 2
    order = _by_gain_in_exposure(occurrences_of(primitives.labels, segments), worth)

    is_sound = scores.reliability >= SOUND
    order = moved_to_front(order, np.flatnonzero(is_sound))

    # A behaviour is the sound episodes that start with the same primitive.
    behaviours = np.where(is_sound, primitives.labels[segments.firsts], NO_GROUP)
    order = with_floors(order, behaviours=behaviours, tasks=evidence.tasks)
    return Ranking(
        order=order,
        primitives=primitives.labels,
        buckets=buckets_of(primitives.labels, segments),
        k_curve=primitives.k_curve,
        reliability=scores.reliability,
        novelty=scores.novelty,
        faults=scores.faults,
    )


def _scores(evidence: Evidence) -> Scores:
    """Score each episode within its own neighbourhood."""
    count = len(evidence.tasks)
    reliability = np.ones(count)
    novelty = np.ones(count)
    faults = np.full(count, "", object)
    for members in evidence.neighbourhoods:
        summary = evidence.summary.only(members)
        look_distances = _distances_in_peer_units(evidence.looks[members])
        path_distances = _distances_in_peer_units(summary.flat_paths)

        distances_for_peers = np.hypot(look_distances, PATH_WEIGHT_FOR_PEERS * path_distances)
        judgement = judge(summary, distances_for_peers)
        reliability[members] = judgement.reliability
        faults[members] = judgement.faults

        distances_for_novelty = np.hypot(LOOK_WEIGHT_FOR_NOVELTY * look_distances, path_distances)
        novelty[members] = novelty_of(distances_for_novelty, judgement.reliability)
    return Scores(reliability=reliability, novelty=novelty, faults=faults.astype(bytes))


def _distances_in_peer_units(points: np.ndarray) -> np.ndarray:
    """The unit is the usual distance within which an episode finds twice PEERS others, so looks and paths compare."""
    distances = pairwise_distances(points)
    furthest_peer = min(2 * PEERS, len(points) - 1)
    unit = np.median(np.sort(distances, axis=1)[:, furthest_peer])
    return distances / (unit or distances.max() or 1)


def _by_gain_in_exposure(occurrences: Occurrences, worth: np.ndarray) -> np.ndarray:
    shares = sparse.hstack([_shared_out(occurrences.primitives), _shared_out(occurrences.transitions)], format="csr")
    weights = np.sqrt(worth @ shares)  # A primitive or transition matters as far as worthy episodes hold it.
    return allocate(shares, weights, capacity=np.ones(len(worth)), scale=worth)


def _shared_out(counts: sparse.csr_array) -> sparse.csr_array:
    """Each row's entries become equal and sum to 1, whatever was counted."""
    entries_per_row = np.diff(counts.indptr)
    shares = np.repeat(1 / entries_per_row, entries_per_row)
    return sparse.csr_array((shares, counts.indices, counts.indptr), counts.shape)
