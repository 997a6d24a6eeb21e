"""Keep a dead camera out of the segments' descriptions, in which a black picture would look like a rare scene."""

from collections.abc import Sequence

import numpy as np

from lerobot_sieve.dataset.episodes import Dataset
from lerobot_sieve.dataset.features import choose_camera
from lerobot_sieve.selection.faults.screening.screen import Screening
from lerobot_sieve.selection.tasks import task_numbers

MAX_DEAD_SHARE = 0.25  # Of the episodes. Past this, another camera is better, if one is dead in fewer. Set by hand.


def live_camera(dataset: Dataset, asked: str | None, screening: Screening) -> str | None:
    """The camera to describe segments by. None if there is none, or if it is dead in every episode."""
    count = len(dataset.episodes)
    camera = choose_camera(dataset.features, asked)
    if camera is None:
        return None
    deaths = {key: len(positions) for key, positions in screening.dead_in.items()}
    if asked is None and deaths.get(camera, 0) > MAX_DEAD_SHARE * count:
        allowed = max(min(deaths.values()), MAX_DEAD_SHARE * count)
        camera = choose_camera({key: dataset.features[key] for key in deaths if deaths[key] <= allowed}, None) or camera
    return None if deaths.get(camera, 0) == count else camera


def stand_ins(dataset: Dataset, dead: list[int]) -> np.ndarray:
    """(episodes,): whose footage describes each. A dead one takes that of a live episode of its task."""
    positions = np.arange(len(dataset.episodes))
    live = np.setdiff1d(positions, dead)
    live = live[np.argsort(dataset.lengths[live], kind="stable")]
    tasks = task_numbers(dataset)
    for task in np.unique(tasks[dead]):
        candidates = live[tasks[live] == task] if task in tasks[live] else live
        positions[np.intersect1d(dead, np.flatnonzero(tasks == task))] = candidates[len(candidates) // 2]
    return positions


class BorrowedFeatures(Sequence[np.ndarray]):
    """Features for every episode, from those of the live ones. A stand-in's segments are stretched to fit."""

    def __init__(self, live: Sequence[np.ndarray], lenders: np.ndarray, segment_counts: np.ndarray) -> None:
        self.live = live
        self.lenders = lenders  # (episodes,): places in `live`.
        self.segment_counts = segment_counts

    def __len__(self) -> int:
        return len(self.lenders)

    def __getitem__(self, at: int) -> np.ndarray:  # type: ignore[override]
        vectors = self.live[self.lenders[at]]
        return vectors[np.linspace(0, len(vectors) - 1, self.segment_counts[at]).round().astype(int)]
