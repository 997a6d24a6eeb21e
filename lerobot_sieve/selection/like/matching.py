"""Say which of the sources' episodes match the target, and put them in order.

Look and motion are each measured in the usual distance from one of the target's episodes to its nearest other one of
the same task. An instruction counts by how much worse it fits than the best in the sources, so that labels which say
nothing cost nothing. Together,

    distance ^ 2 = the mean of (look ^ 2, motion ^ 2) + (instruction / INSTRUCTION_UNIT) ^ 2
"""

from dataclasses import replace

import numpy as np
from scipy.sparse.csgraph import connected_components

from lerobot_sieve.dataset.episodes import Dataset
from lerobot_sieve.selection.describing import Description
from lerobot_sieve.selection.like.distances import Distances, in_instruction, in_look, in_motion
from lerobot_sieve.selection.like.likeness import Behaviour, Likeness
from lerobot_sieve.selection.like.target import Target
from lerobot_sieve.selection.ranking.ranking import Ranking, moved_to_front
from lerobot_sieve.selection.settings import SelectSettings
from lerobot_sieve.selection.tasks import task_numbers
from lerobot_sieve.support.arrays import members_of, place_in_group
from lerobot_sieve.support.errors import SieveError

# With five demonstrations of each of six simulated tasks, this admitted nine in ten of the sound episodes of the same
# task, and under one in a hundred of the others.
MAX_MATCH_DISTANCE = 2.0
MAX_GAP_IN_MEDIANS = 4  # Set by hand.
INSTRUCTION_UNIT = 0.25  # Set by hand. "Fold the towel" and "hang the towel" are about this far apart.
MIN_UNIT = 0.05  # Of the median distance to the sources, for a target that only repeats itself. Set by hand.
UNIT_OF_ONE_EPISODE = 0.01  # The share of the sources that is nearer, where the target has no two to compare.


def likeness_to(
    target: Target, as_opened: Dataset, sources: Description, ranking: Ranking, settings: SelectSettings
) -> Likeness:
    """`ranking` gives the sources' verdicts."""
    motion = in_motion(sources, target)
    respects = {"look": in_look(sources, target, motion, ranking.is_worthy), "motion": motion}
    compared = {name: distances for name, distances in respects.items() if distances is not None}
    if not compared:
        raise SieveError("It shares neither a camera nor a joint with the sources, so nothing can be matched.")
    target_episodes = target.description.dataset
    tasks = task_numbers(target_episodes)[target.episodes]
    scaled = [_in_units(distances, tasks) for distances in compared.values()]
    squares = np.mean([np.square(distances.to_target) for distances in scaled], axis=0)
    within_target = np.sqrt(np.mean([np.square(distances.within_target) for distances in scaled], axis=0))

    own_positions = _own_positions(sources.dataset, target_episodes)
    is_own = own_positions >= 0
    squares += np.square(_instruction_gaps(in_instruction(sources, target, settings), is_own) / INSTRUCTION_UNIT)
    distances = np.sqrt(squares)

    is_near = (distances <= MAX_MATCH_DISTANCE) & (ranking.is_worthy & ~is_own)[:, None]
    behaviours = []
    for members in members_of(_behaviours(within_target, tasks)):
        episodes = [target_episodes.episodes[at] for at in target.episodes[members]]
        count = int(is_near[:, members].any(axis=1).sum())
        behaviours.append(Behaviour(task=episodes[0].task, episodes=[one.index for one in episodes], match_count=count))
    least = np.where(is_own, 0, distances.min(axis=1))
    return Likeness(
        target=target.description.trimming,
        as_opened=as_opened,
        respects=[*compared, "instruction"],
        nearest=np.where(is_own, own_positions, target.episodes[distances.argmin(axis=1)]),
        distances=least,
        is_match=least <= MAX_MATCH_DISTANCE,
        is_own=is_own,
        behaviours=behaviours,
    )


def in_order_of(likeness: Likeness, ranking: Ranking) -> Ranking:
    """The matches take turns among the target's behaviours. The other worthy episodes follow, nearest first."""
    is_wanted = ranking.is_worthy & likeness.is_match
    nearest_first = np.argsort(likeness.distances, kind="stable")
    is_odd = np.array([verdict is not None for verdict in ranking.verdicts()])
    matches = nearest_first[is_wanted[nearest_first]]
    in_turns = matches[_in_turns(likeness, matches)]
    is_early = likeness.is_own | ~is_odd
    others = moved_to_front(nearest_first[~is_wanted[nearest_first]], np.flatnonzero(ranking.is_worthy))
    has_fault = is_odd & ~ranking.is_worthy
    order = np.concatenate([moved_to_front(in_turns, np.flatnonzero(is_early)), others])
    order = moved_to_front(order, np.flatnonzero(~has_fault))
    # Which episodes rank better has changed, and reasons now name the target's episodes instead.
    return replace(ranking, order=order, wanted=is_wanted, nearest_better=np.zeros((0, 0), np.int32))


def _in_units(distances: Distances, tasks: np.ndarray) -> Distances:
    """A task whose episodes vary more than the target's others gets a larger unit."""
    if len(tasks) == 1:
        units = np.quantile(distances.to_target, [UNIT_OF_ONE_EPISODE])
    else:
        to_others = distances.within_target + np.diag(np.full(len(tasks), np.inf))
        units = np.full(len(tasks), _usual_gap(to_others))
        for members in members_of(tasks):
            if len(members) > 1:
                units[members] = np.maximum(units[members], _usual_gap(to_others[np.ix_(members, members)]))
    units = units.clip(min=MIN_UNIT * np.median(distances.to_target) or 1).astype(np.float32)
    return Distances(to_target=distances.to_target / units, within_target=distances.within_target / units)


def _usual_gap(to_others: np.ndarray) -> float:
    """A mean, since a target may repeat some starts exactly. But an episode that is like no other counts for less."""
    gaps = to_others.min(axis=1)
    return float(gaps.clip(max=MAX_GAP_IN_MEDIANS * np.median(gaps)).mean())


def _instruction_gaps(distances: np.ndarray, is_own: np.ndarray) -> np.ndarray:
    best = np.where(np.isnan(distances) | is_own[:, None], np.inf, distances).min(axis=0)
    return np.fmax(distances - best, 0)


def _own_positions(sources: Dataset, target: Dataset) -> np.ndarray:
    """(the sources' episodes,): each one's position in the target, or -1."""
    position_of = {}
    for at, episode in enumerate(target.episodes):
        position_of[target.store_of(episode).identity, target.own_index(episode)] = at
    places = [(sources.store_of(episode).identity, sources.own_index(episode)) for episode in sources.episodes]
    return np.array([position_of.get(place, -1) for place in places])


def _behaviours(distances: np.ndarray, tasks: np.ndarray) -> np.ndarray:
    """A number for each of the target's episodes."""
    is_linked = (distances <= MAX_MATCH_DISTANCE) & (tasks[:, None] == tasks)
    _, numbers = connected_components(is_linked, directed=False)
    return numbers


def _in_turns(likeness: Likeness, matches: np.ndarray) -> np.ndarray:
    """An order of these matches, which come nearest first.

    Within a behaviour, each of its episodes gets one match before any gets two. Every behaviour gets one at once, and
    from then on they get them in proportion to their sizes.
    """
    number_of = {index: number for number, one in enumerate(likeness.behaviours) for index in one.episodes}
    indices = likeness.nearest_indices[matches]
    behaviours = np.array([number_of.get(index, 0) for index in indices.tolist()], int)
    sizes = np.array([len(behaviour.episodes) for behaviour in likeness.behaviours])
    rounds = place_in_group(indices, np.arange(len(matches)))
    places = place_in_group(behaviours, np.argsort(rounds, kind="stable"))
    return np.argsort(places / sizes[behaviours], kind="stable")
