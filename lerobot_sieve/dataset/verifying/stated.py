"""A dataset's statistics as its files state them: for the whole, and for each episode."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

import numpy as np

from lerobot_sieve.dataset.columns import to_numpy
from lerobot_sieve.dataset.paths import episode_tables
from lerobot_sieve.dataset.stores.folder import Store
from lerobot_sieve.dataset.verifying.listing import Listing
from lerobot_sieve.support.errors import SieveError, abridged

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
    values: dict[str, np.ndarray]

    @property
    def is_by_episode(self) -> bool:
        return self.place != DATASET_STATS

    def flat(self, name: str) -> np.ndarray:
        """(episodes or 1, positions)"""
        return self.values[name].reshape(len(self.values[name]), -1)

    def findings(self, name: str, is_wrong: np.ndarray, complaint: str) -> list[str]:
        """One line if any of `is_wrong`, which is shaped like `flat(name)`, is true."""
        episodes = np.flatnonzero(is_wrong.any(axis=1))
        if not len(episodes):
            return []
        which = f" (episode {abridged(episodes)})" if self.is_by_episode else ""
        return [f"{self.place}: the {name} of {self.key} {complaint}{which}."]


Reader = Callable[[str], Stated]  # From a column's name.


def dataset_reader(listing: Listing) -> Reader:
    return partial(_from_json, DATASET_STATS, [listing.store.json(DATASET_STATS)])


def episodes_reader(listing: Listing) -> Reader:
    if listing.is_v3:
        return partial(_from_tables, listing.store)
    records = sorted(listing.store.json_lines(V2_EPISODE_STATS), key=lambda record: record["episode_index"])
    if [record["episode_index"] for record in records] != list(range(len(listing.episodes))):
        raise SieveError(f"{V2_EPISODE_STATS} does not have one line for each episode")
    return partial(_from_json, V2_EPISODE_STATS, [record["stats"] for record in records])


def _from_json(place: str, records: list[dict[str, dict[str, object]]], key: str) -> Stated:
    entries = [record.get(key) or {} for record in records]
    names = [name for name in NAMES if any(name in entry for entry in entries)]
    return Stated(place, key, {name: _stacked(entry.get(name) for entry in entries) for name in names})


def _from_tables(store: Store, key: str) -> Stated:
    columns = {name: f"stats/{key}/{name}" for name in NAMES}
    tables = [store.table(file, columns.values()) for file in episode_tables(store)]
    values = {}
    for name, column in columns.items():
        if column in tables[0].column_names:
            parts = [to_numpy(table[column]) for table in tables if len(table)]
            values[name] = _stacked(row for part in parts for row in (MALFORMED if part is None else part))
    return Stated("meta/episodes", key, values)


def _stacked(entries: Iterable[object]) -> np.ndarray:
    try:
        stack = np.array(list(entries), float)
    except (TypeError, ValueError):
        return MALFORMED
    return stack[:, None] if stack.ndim == 1 else stack  # A bare number stands for a list of one.
