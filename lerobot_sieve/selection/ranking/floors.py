"""Keep any budget from wiping out a sizeable task or behaviour."""

import numpy as np

from lerobot_sieve.selection.ranking.groups import NO_GROUP, group_sizes, sizeable
from lerobot_sieve.support.arrays import place_in_group

# All were set by hand. A floor is not itself the share that a group is sure of; see with_floor.
TASK_FLOOR = 0.7
BEHAVIOUR_FLOOR = 0.4
FIRST_DUE = 0.25  # A group's best episode is due this far into the ranks among which a random order would have one.


def with_floors(order: np.ndarray, *, behaviours: np.ndarray, tasks: np.ndarray) -> np.ndarray:
    """Give each sizeable behaviour its floor, and then each sizeable task.

    By the two guarantees of with_floor, the first k of n episodes hold at least

        (0.7 / 1.7) (s / n) (k - T) - 0.175             of a task of s episodes, and
        (0.4 / 1.4) (s / n) ((k - T) / 1.7 - B) - 0.1   of a behaviour of s episodes,

    where T tasks and B behaviours are sizeable. For a large k, that is 41% of a task's proportional share and 16% of
    a behaviour's. With only one task the second step moves nothing, and a behaviour is sure of 28%.
    """
    order = with_floor(order, sizeable(behaviours), BEHAVIOUR_FLOOR)
    return with_floor(order, sizeable(tasks), TASK_FLOOR)


def with_floor(order: np.ndarray, groups: np.ndarray, floor: float) -> np.ndarray:
    """Move episodes up, so that every group gets about floor / (1 + floor) of its proportional share or more.

    Of n episodes, the j-th best (from 0) of a group of s is due at rank (j / floor + 1/4) n / s, and moves up to there
    if it ranks lower. Nothing makes way for it, so up to floor * t + G episodes crowd in ahead of rank t, where G is
    the number of groups. That is why a group is sure of less than `floor`. For every k, the first k of the result hold

      - at least floor / (1 + floor) * (s / n) * (k - G) - floor / 4 episodes of each group, and
      - the first (k - G) / (1 + floor) episodes of `order`.

    The share is that low only when nearly all groups have to move up. If one group leads and the other, with a share p
    of the episodes, comes last, that one gets floor / (1 + floor * p): 52% at p = 0.5 for a floor of 0.7.

    Args:
        order: The episodes, best first.
        groups: (episodes,). Those of NO_GROUP never move up, and are sure of nothing.
        floor: Between 0 and 1.
    """
    ranks = np.argsort(order)
    due_ranks = (place_in_group(groups, order) / floor + FIRST_DUE) * len(order) / group_sizes(groups)
    new_ranks = np.where(groups == NO_GROUP, ranks, np.minimum(ranks, due_ranks))
    return order[np.argsort(new_ranks[order], kind="stable")]
