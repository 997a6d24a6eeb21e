"""Read a dataset's rows. Where rows and metadata disagree on a length, a task or a type, the rows are right."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from lerobot_sieve.dataset.episodes import Dataset, Episode
from lerobot_sieve.dataset.reading.episode_lists import say_unlisted
from lerobot_sieve.dataset.reading.row_finder import RowFinder
from lerobot_sieve.dataset.reading.true_features import check_columns, true_features
from lerobot_sieve.support.errors import SieveError


def inspect_rows(dataset: Dataset) -> Dataset:
    """The dataset with its true features and each episode's rows, less the episodes whose rows are broken."""
    if all(episode.rows is not None for episode in dataset.episodes):
        return dataset
    finder = RowFinder(dataset)
    features = true_features(dataset, finder.scans)
    if dataset.data_template:
        say_unlisted(finder.files_with.keys() - {episode.index for episode in dataset.listed})
    task_list = _TaskList(dataset.tasks)
    episodes = []
    broken = {}
    for episode in dataset.episodes:
        try:
            located = finder.located(episode)
            scan = finder.scans[located.data_file]
            check_columns(located.data_file, scan, features)
            episodes.append(replace(located, tasks=task_list.texts_of(located, scan.task_indices(located))))
        except SieveError as error:
            broken[episode.index] = str(error)
    return replace(dataset, features=features, episodes=episodes, tasks=task_list.texts).without(broken)


def with_row_times(dataset: Dataset, listed: list[Episode]) -> dict[int, Episode]:
    """By index: these episodes with their true lengths and timestamps, or as listed if their rows cannot be read."""
    inspected = {episode.index: episode for episode in dataset.episodes}
    timed = {episode.index: inspected.get(episode.index, episode) for episode in listed}
    others = [episode for episode in listed if episode.index not in inspected]
    if others:
        finder = RowFinder(dataset.with_episodes(others))
        for episode in others:
            with suppress(SieveError):
                timed[episode.index] = finder.located(episode)
    return timed


class _TaskList:
    """The dataset's tasks, completed from the episodes' own entries where it has gaps."""

    def __init__(self, texts: dict[int, str]) -> None:
        self.texts = dict(texts)
        self._known = set(texts.values())

    def texts_of(self, episode: Episode, task_indices: np.ndarray | None) -> tuple[str, ...]:
        """The tasks of an episode's rows, in the order of their first use."""
        if task_indices is None:
            return (self._text_of_unnumbered(episode),)
        used = _distinct(task_indices)
        if len(used) == 1 and used[0] not in self.texts and len(episode.tasks) == 1:
            self._add(used[0], episode.task)
        for index in used:
            if index not in self.texts:
                raise SieveError(f"{episode.data_file} has task_index {index}, which the task list lacks")
        return tuple(dict.fromkeys(self.texts[index] for index in used))

    def _text_of_unnumbered(self, episode: Episode) -> str:
        text = episode.task
        if not text and len(self.texts) == 1:
            [text] = self.texts.values()
        if text not in self._known:
            self._add(max(self.texts, default=-1) + 1, text)
        return text

    def _add(self, index: int, text: str) -> None:
        self.texts[index] = text
        self._known.add(text)


def _distinct(task_indices: np.ndarray) -> list[int]:
    if (task_indices == task_indices[0]).all():  # Nearly always so, and far quicker to see.
        return [int(task_indices[0])]
    return [int(index) for index in dict.fromkeys(task_indices)]
