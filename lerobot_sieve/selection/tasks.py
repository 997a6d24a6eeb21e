"""Which episodes have the same task, and which the same source."""

import numpy as np

from lerobot_sieve.dataset.episodes import Dataset
from lerobot_sieve.support.arrays import numbered


def task_numbers(dataset: Dataset) -> np.ndarray:
    """(episodes,): a number for each task. Case, spacing and a final full stop make no other task."""
    return numbered([normalised(episode.task) for episode in dataset.episodes])


def source_numbers(dataset: Dataset) -> np.ndarray:
    """(episodes,): a number for each source, from 0."""
    return numbered(episode.source for episode in dataset.episodes)


def normalised(task: str) -> str:
    words = task.casefold().split()
    return " ".join(words).rstrip(".")
