"""The one task list of a written dataset, and where each source's task numbers lead in it."""

from dataclasses import dataclass

import numpy as np

from lerobot_sieve.dataset.episodes import Dataset, Episode
from lerobot_sieve.dataset.joining.parts import has_several_sources, parts_of
from lerobot_sieve.dataset.reading.task_columns import task_columns
from lerobot_sieve.support.arrays import numbered


@dataclass(frozen=True, kw_only=True)
class _Numbering:
    """Of one source."""

    old: np.ndarray  # Ascending.
    new: np.ndarray
    columns: list[str]  # Those that point into its task list, as task_index does.


class TaskList:
    """A task that several sources have is listed once. A lone source keeps its list, less any gaps in the numbers."""

    def __init__(self, dataset: Dataset) -> None:
        parts = parts_of(dataset)
        texts = [text for part in parts for _, text in sorted(part.dataset.tasks.items())]
        is_merged = has_several_sources(dataset)
        self.texts = list(dict.fromkeys(texts)) if is_merged else texts
        new_numbers = numbered(texts) if is_merged else np.arange(len(texts))

        self._numberings = {}
        for part in parts:
            own_numbers, new_numbers = np.split(new_numbers, [len(part.dataset.tasks)])
            pointers = [key for key in map(part.new_key, task_columns(part.dataset)) if key in dataset.features]
            numbering = _Numbering(old=np.array(sorted(part.dataset.tasks)), new=own_numbers, columns=pointers)
            self._numberings[part.dataset.episodes[0].source] = numbering
        self._number_of_text = {text: number for number, text in reversed(list(enumerate(self.texts)))}

    def columns_of(self, episode: Episode) -> list[str]:
        """Those that point into the task list."""
        return self._numberings[episode.source].columns

    def number_of(self, episode: Episode) -> int:
        """For an episode whose rows have no task_index."""
        return self._number_of_text[episode.task]

    def renumbered(self, episode: Episode, indices: np.ndarray) -> np.ndarray:
        """A negative or null index means none, and stays."""
        numbering = self._numberings[episode.source]
        values = np.asarray(indices)
        is_set = (values >= 0) & ~np.ma.getmaskarray(indices)
        renumbered = indices.copy()
        np.asarray(renumbered)[is_set] = numbering.new[np.searchsorted(numbering.old, values[is_set])]
        return renumbered
