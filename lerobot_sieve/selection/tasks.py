"""Which episodes have the same task."""

import numpy as np

from lerobot_sieve.dataset.episodes import Dataset
from lerobot_sieve.support.arrays import numbered


def task_numbers(dataset: Dataset) -> np.ndarray:
    """(episodes,): a number for each task. Case, spacing and a final full stop make no other task."""
    return numbered([_normalised(episode.task) for episode in dataset.episodes])


def _normalised(task: str) -> str:
    words = task.casefold().split()
    return " ".join(words).rstrip(".")
