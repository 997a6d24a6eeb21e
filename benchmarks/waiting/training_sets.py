"""The training sets that are compared. Each gives, by episode, the rows to train on."""

from collections.abc import Callable
from functools import partial

import numpy as np

import lerobot_sieve

from .arenas import Arena, MetaWorld

Rows = dict[int, list[int]]


def selected(arena: Arena, **settings: object) -> Rows:
    return rows_of(lerobot_sieve.select(arena.root, **settings))


def rows_of(selection: lerobot_sieve.Selection) -> Rows:
    rows = {}
    for episode in selection.table.to_pylist():
        if episode["kept"]:
            stretches = [range(start, end) for start, end in episode["kept_frames"]]
            rows[episode["source_episode_index"]] = [row for stretch in stretches for row in stretch]
    return rows


def without_known_waits(arena: MetaWorld) -> Rows:
    return {index: list(truth.needed) for index, truth in enumerate(arena.pool.truths())}


def without_cue_delays(arena: MetaWorld) -> Rows:
    """What a trimmer that never looks at the scene would leave of the cued task."""
    rows = selected(arena, method="random", keep=1, trim=True)
    for index, truth in enumerate(arena.pool.truths()):
        rows[index] = [row for row in rows[index] if row >= truth.first_motion]
    return rows


def without_known_pauses(arena: MetaWorld, of: Callable[[Arena], Rows]) -> Rows:
    """The most that shortening the pauses inside episodes could gain."""
    truths = arena.pool.truths()
    return {index: np.setdiff1d(rows, truths[index].paused).tolist() for index, rows in of(arena).items()}


all_trimmed = partial(selected, method="random", keep=1, trim=True)
FOR_ANY_ARENA: dict[str, Callable[[Arena], Rows]] = {
    "all": partial(selected, method="random", keep=1),
    "all, trimmed": all_trimmed,
    "the default, untrimmed": partial(selected, trim=False),
    "the default": selected,
}
FROM_THE_TRUTH: dict[str, Callable[[MetaWorld], Rows]] = {
    "all, less the known waits": without_known_waits,
    "all, trimmed, less the known pauses": partial(without_known_pauses, of=all_trimmed),
    "the default, less the known pauses": partial(without_known_pauses, of=selected),
    "all, trimmed, less the cue's delay": without_cue_delays,
}


def training_sets(arena: Arena) -> dict[str, Callable[..., Rows]]:
    return FOR_ANY_ARENA | FROM_THE_TRUTH if isinstance(arena, MetaWorld) else FOR_ANY_ARENA
