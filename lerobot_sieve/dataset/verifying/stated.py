"""A dataset's statistics as its files state them: for the whole, and for each episode."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from operator import itemgetter

import numpy as np
import pyarrow as pa

from lerobot_sieve.dataset.columns import to_numpy
from lerobot_sieve.dataset.paths import episode_tables
from lerobot_sieve.dataset.stores.folder import Store
from lerobot_sieve.dataset.verifying.listing import Listing
from lerobot_sieve.support.errors import SieveError, abridged
from lerobot_sieve.support.json_types import JsonObject

DATASET_STATS = "meta/stats.json"
V2_EPISODE_STATS = "meta/episodes_stats.jsonl"
QUANTILES = {"q01": 0.01, "q10": 0.1, "q50": 0.5, "q90": 0.9, "q99": 0.99}
NAMES = ("min", "max", "mean", "std", "count", *QUANTILES)
MALFORMED = np.zeros((1, 0))  # Stands for what is not numbers of one shape. No statistic may have this shape.


@dataclass(frozen=True)
class Stated:
    """What one place says of one column. Each array's first axis runs over the episodes, or has just the dataset."""

    place: str
    key: str
    values: dict[str, np.ndarray]  # By statistic, for those of NAMES that are there.

    @property
    def is_by_episode(self) -> bool:
        return self.place != DATASET_STATS

    def flat(self, name: str) -> np.ndarray:
        """(episodes or 1, positions)"""
        return self.values[name].reshape(len(self.values[name]), -1)

    def problems(self, name: str, is_wrong: np.ndarray, complaint: str) -> Iterator[str]:
        """One line if any of `is_wrong`, which is shaped like `flat(name)`, is true."""
        episodes = np.flatnonzero(is_wrong.any(axis=1))
        if not len(episodes):
            return
        problem = f"{self.place}: the {name} of {self.key} {complaint}"
        if self.is_by_episode:
            problem += f" (episode {abridged(episodes)})"
        yield f"{problem}."


Reader = Callable[[str], Stated]  # From a column's name.


def dataset_reader(listing: Listing) -> Reader:
    """Of the whole dataset's statistics."""
    stats = listing.store.json(DATASET_STATS)
    return partial(_from_json, DATASET_STATS, [stats])


def episodes_reader(listing: Listing) -> Reader:
    """Of each episode's statistics."""
    if listing.info.is_v3:
        return partial(_from_tables, listing.store)
    lines = sorted(listing.store.json_lines(V2_EPISODE_STATS), key=itemgetter("episode_index"))
    indices = [line["episode_index"] for line in lines]
    if indices != list(range(len(listing.episodes))):
        raise SieveError(f"{V2_EPISODE_STATS} does not have one line for each episode")
    return partial(_from_json, V2_EPISODE_STATS, [line["stats"] for line in lines])


def _from_json(place: str, all_stats: list[JsonObject], key: str) -> Stated:
    """Each of `all_stats` maps a column's name to its statistics."""
    entries = [stats.get(key) or {} for stats in all_stats]
    values = {}
    for name in NAMES:
        if any(name in entry for entry in entries):
            values[name] = _stacked([entry.get(name) for entry in entries])
    return Stated(place, key, values)


def _from_tables(store: Store, key: str) -> Stated:
    columns = {name: f"stats/{key}/{name}" for name in NAMES}
    tables = [store.table(file, columns.values()) for file in episode_tables(store)]
    values = {}
    for name, column in columns.items():
        if column in tables[0].column_names:
            values[name] = _stacked_column(tables, column)
    return Stated("meta/episodes", key, values)


def _stacked_column(tables: list[pa.Table], column: str) -> np.ndarray:
    rows: list[object] = []
    for table in tables:
        if not len(table):
            continue
        values = to_numpy(table[column])
        if values is None:
            return MALFORMED
        rows.extend(values)
    return _stacked(rows)


def _stacked(rows: list[object]) -> np.ndarray:
    try:
        stack = np.array(rows, float)
    except (TypeError, ValueError):
        return MALFORMED
    if stack.ndim == 1:
        return stack[:, None]  # A bare number stands for a list of one.
    return stack
