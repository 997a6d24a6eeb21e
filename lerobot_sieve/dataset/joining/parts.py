"""A dataset that is made of several, and the way back from it to each of them.

Every source numbers its episodes from zero, so a joined dataset numbers them on from one source to the next. Only the
code sees those indices. People see labels, such as "monday:3".
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa

from lerobot_sieve.dataset.episodes import Dataset, Episode, Label
from lerobot_sieve.dataset.features import Features
from lerobot_sieve.dataset.language import LANGUAGE_COLUMNS, with_cameras_renamed
from lerobot_sieve.dataset.stores.folder import Origin, Store
from lerobot_sieve.support.errors import abridged

NAMED_SOURCES = 3  # In the name of the whole. A matter of looks.


@dataclass(frozen=True, kw_only=True)
class Part:
    """One source."""

    name: str  # No other part has it.
    dataset: Dataset  # With its own indices and keys.
    first_index: int = 0  # What its episode 0 is in the whole.
    new_keys: Mapping[str, str] = field(default_factory=dict)  # By its own key, for the columns that are renamed.
    # By key in the whole: where it stores each value, for the columns that it stores in another order.
    orders: Mapping[str, np.ndarray] = field(default_factory=dict)

    @property
    def features(self) -> Features:
        """By key in the whole."""
        return {self.new_key(key): feature for key, feature in self.dataset.features.items()}

    def new_key(self, own_key: str) -> str:
        return self.new_keys.get(own_key, own_key)

    def own_key(self, new_key: str) -> str:
        return next((own for own, new in self.new_keys.items() if new == new_key), new_key)

    def in_the_whole(self, episode: Episode) -> Episode:
        videos = {self.new_key(key): video for key, video in episode.videos.items()}
        return replace(episode, source=self.name, index=self.first_index + episode.index, videos=videos)

    def as_its_own(self, episode: Episode) -> Episode:
        videos = {self.own_key(key): video for key, video in episode.videos.items()}
        return replace(episode, index=episode.index - self.first_index, videos=videos)

    def holding(self, dataset: Dataset) -> "Part":
        return replace(self, dataset=dataset)


class JoinedStore(Store):
    """It has no files of its own. `Dataset.store_of` gives the store that has an episode's."""

    def __init__(self, parts: list[Part]) -> None:
        self._stores = [part.dataset.store for part in parts]
        name = abridged([part.name for part in parts], NAMED_SOURCES)
        self.origin = Origin(name, is_public=all(store.origin.is_public for store in self._stores))
        self.is_remote = any(store.is_remote for store in self._stores)
        self.names = frozenset()

    @property
    def folders(self) -> list[Path]:
        return [folder for store in self._stores for folder in store.folders]


@dataclass(frozen=True)
class Joined(Dataset):
    """Its features are the columns that all its sources have. It has no task list, since each source has its own."""

    parts: Mapping[str, Part] = field(default_factory=dict)  # By name, in order. See `parts_of` for their episodes.

    def label(self, index: int) -> Label:
        if len(self.parts) == 1:
            return index
        part = self._in_order[bisect_right(self._in_order, index, key=lambda part: part.first_index) - 1]
        return f"{part.name}:{index - part.first_index}"

    def own_index(self, episode: Episode) -> int:
        return episode.index - self.parts[episode.source].first_index

    def store_of(self, episode: Episode) -> Store:
        return self.parts[episode.source].dataset.store

    def conformed(self, episode: Episode, name: str, column: pa.ChunkedArray) -> pa.Array | np.ndarray:
        part = self.parts[episode.source]
        values = super().conformed(episode, name, column)
        if name in LANGUAGE_COLUMNS and part.new_keys:
            return with_cameras_renamed(name, values, part.new_keys)
        if name in part.orders:
            return values.reshape(episode.length, -1)[:, part.orders[name]].reshape(values.shape)
        return values

    def with_findings_of(self, inspected: list[Part]) -> "Joined":
        """With the episodes that these parts still hold, and those that they have set aside as broken."""
        episodes: list[Episode] = []
        broken = dict(self.broken)
        for part in inspected:
            episodes += map(part.in_the_whole, part.dataset.episodes)
            for index, problems in part.dataset.broken.items():
                broken[part.first_index + index] = problems
        return replace(self, episodes=episodes, broken=broken)

    def _file_of(self, episode: Episode, names: list[str]) -> pa.Table:
        part = self.parts[episode.source]
        table = part.dataset.store.table(episode.data_file, map(part.own_key, names))
        return table.rename_columns([part.new_key(key) for key in table.column_names]) if part.new_keys else table

    @cached_property
    def _in_order(self) -> list[Part]:
        return list(self.parts.values())


def every_part(dataset: Dataset) -> list[Part]:
    """The sources of any dataset. Which of their episodes they hold says nothing of those that it holds now."""
    if isinstance(dataset, Joined):
        return list(dataset.parts.values())
    return [Part(name=dataset.store.origin.name, dataset=dataset)]


def parts_of(dataset: Dataset) -> list[Part]:
    """The sources that a dataset has episodes of, each holding just those."""
    if not isinstance(dataset, Joined):
        return every_part(dataset)
    episodes_of = defaultdict(list)
    for episode in dataset.episodes:
        episodes_of[episode.source].append(episode)
    parts = []
    for name, episodes in episodes_of.items():
        part = dataset.parts[name]
        own_episodes = [part.as_its_own(episode) for episode in episodes]
        cameras = frozenset(map(part.own_key, dataset.inspected_cameras))
        parts.append(part.holding(replace(part.dataset, episodes=own_episodes, inspected_cameras=cameras, broken={})))
    return parts


def has_several_sources(dataset: Dataset) -> bool:
    return len(every_part(dataset)) > 1
