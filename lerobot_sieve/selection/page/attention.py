"""Which episodes a reader most needs to see, and the sound episode to hold each against."""

from dataclasses import dataclass

import numpy as np

from lerobot_sieve.selection.decision import Decision
from lerobot_sieve.selection.ranking.nearest import nearest_among
from lerobot_sieve.selection.ranking.ranking import NO_EPISODE
from lerobot_sieve.selection.tasks import task_numbers
from lerobot_sieve.support.arrays import evenly, members_of

# These were chosen by hand, for the page's size and the time that it takes.
SHOWN_EPISODES = 500
CANDIDATE_PEERS = 200
URGENT_MATCHES = 30


@dataclass(frozen=True, kw_only=True)
class Attention:
    """Episodes are known by their position."""

    shown: list[int]  # Those that get pictures, as far as there is room, most needed first.
    urgent: set[int]  # Those with a verdict, and their peers.
    peers: np.ndarray  # (episodes,): the nearest other sound episode, or NO_EPISODE. A baseline has an empty array.


def attention_of(decision: Decision) -> Attention:
    ranking = decision.ranking
    verdicts = {at: one.verdict for at, one in enumerate(decision.assessments) if one.verdict is not None}
    faults_first = sorted(verdicts, key=lambda at: not verdicts[at].is_sure)
    peers = np.zeros(0, int) if decision.description is None else _sound_peers(decision)

    urgent = []
    for at in faults_first:
        urgent += [at] if peers[at] == NO_EPISODE else [at, int(peers[at])]
    if decision.likeness is not None:  # The best matches matter more than the faults of what is not wanted.
        urgent = [
            *ranking.order[:URGENT_MATCHES].tolist(),
            *(at for at in faults_first if decision.likeness.is_match[at]),
        ]
    along_the_ranking = ranking.order[evenly(len(ranking.order), SHOWN_EPISODES)].tolist()
    shown = list(dict.fromkeys(urgent + along_the_ranking))
    return Attention(shown=shown[:SHOWN_EPISODES], urgent=set(urgent), peers=peers)


def _sound_peers(decision: Decision) -> np.ndarray:
    """An episode that was never compared with a better one, as after a dead camera, goes by the map."""
    ranking = decision.ranking
    is_sound = np.ones(len(ranking.order), bool)
    if decision.assessments:
        is_sound = np.array([assessment.is_sound for assessment in decision.assessments])
    peers = nearest_among(ranking, is_sound)

    of_any_task = _some(np.flatnonzero(is_sound))
    for members in members_of(task_numbers(decision.ranked)):
        lacking = members[peers[members] == NO_EPISODE]
        if not len(lacking):
            continue
        of_this_task = _some(members[is_sound[members]])
        for at in lacking:
            peers[at] = _nearest_other(at, of_this_task, ranking.map_points)
            if peers[at] == NO_EPISODE:
                peers[at] = _nearest_other(at, of_any_task, ranking.map_points)
    return peers


def _some(positions: np.ndarray) -> np.ndarray:
    return positions[evenly(len(positions), CANDIDATE_PEERS)]


def _nearest_other(at: int, candidates: np.ndarray, points: np.ndarray) -> int:
    others = candidates[candidates != at]
    if not len(others):
        return NO_EPISODE
    return int(others[np.linalg.norm(points[others] - points[at], axis=1).argmin()])
