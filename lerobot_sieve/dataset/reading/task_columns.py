"""Isaac-GR00T's annotation columns point into the task list, as task_index does. Other annotations are plain values."""

import re

import numpy as np

from lerobot_sieve.dataset.columns import to_numpy
from lerobot_sieve.dataset.episodes import Dataset

# How the names of such columns end in GR00T's own datasets.
POINTER_NAME = re.compile(r"annotation\.(.*[._])?(task|description|instruction|language|validity)(_?\d+)?")


def task_columns(dataset: Dataset) -> list[str]:
    """Those that modality.json or their name calls so, and whose every value is in the task list."""
    annotations = dataset.modality.get("annotation")
    declared = {f"annotation.{name}" for name in annotations} if isinstance(annotations, dict) else set()
    candidates = [
        name
        for name, feature in dataset.features.items()
        if feature.dtype.startswith(("int", "uint")) and (name in declared or POINTER_NAME.fullmatch(name))
    ]
    task_numbers = list(dataset.tasks)
    if not candidates:
        return []
    for _, table in dataset.rows(candidates):
        candidates = [name for name in candidates if _all_among(to_numpy(table[name]), task_numbers)]
    return candidates


def _all_among(values: np.ndarray | None, numbers: list[int]) -> bool:
    if values is None:
        return False
    is_unset = np.isnan(values) | (values < 0)
    return bool((np.isin(values, numbers) | is_unset).all())
