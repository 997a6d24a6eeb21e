"""Say in plain words why each episode is kept or dropped under a budget."""

import numpy as np

from lerobot_sieve.selection.ranking.ranking import Ranking
from lerobot_sieve.support.arrays import place_in_group

PINNED = "kept by --include_episodes"


def nearest_kept(ranking: Ranking, count: int) -> np.ndarray:
    """For each dropped episode, the position of the nearest kept one of its neighbourhood, or -1."""
    is_kept = ranking.ranks < count
    if not ranking.stand_ins.size:
        return np.full(len(is_kept), -1)
    usable = (ranking.stand_ins >= 0) & is_kept[ranking.stand_ins]
    first = ranking.stand_ins[np.arange(len(is_kept)), usable.argmax(1)]
    return np.where(usable.any(1) & ~is_kept, first, -1)


def reasons(ranking: Ranking, count: int, method: str, indices: np.ndarray) -> list[str]:
    """`indices` are the episodes' own numbers, by which the user knows them."""
    is_kept = (ranking.ranks < count).tolist()
    if method == "random":
        return ["drawn at random" if kept else "not drawn" for kept in is_kept]
    if method == "shortest":
        return ["among the shortest of its task" if kept else "not among the shortest of its task" for kept in is_kept]
    buckets, nearest = ranking.buckets, nearest_kept(ranking, count)
    sizes, kept_alike = np.bincount(buckets)[buckets], np.bincount(buckets, is_kept).astype(int)[buckets]
    places = place_in_group(buckets, ranking.order)
    faults = ranking.scores.get("fault", np.zeros(len(buckets), "S1"))
    found = []
    for at, kept in enumerate(is_kept):
        if fault := faults[at].decode():
            found.append(f"kept to fill the budget or its task's floor, though it {fault}" if kept else fault)
        elif kept:
            is_alone = sizes[at] == 1
            found.append(
                "the only episode with its pattern"
                if is_alone
                else f"pick {places[at] + 1} of the {sizes[at]} episodes with its pattern"
            )
        else:
            sharing = {0: "over budget: no kept episode shares", 1: "redundant: 1 kept episode shares"}
            lead = sharing.get(kept_alike[at], f"redundant: {kept_alike[at]} kept episodes share")
            found.append(
                f"{lead} its pattern" + (f"; the nearest kept is {indices[nearest[at]]}" if nearest[at] >= 0 else "")
            )
    return found
