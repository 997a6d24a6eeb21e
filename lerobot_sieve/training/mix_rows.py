"""Read what training needs to know of every row of a mix, apart from the reader that gives the items."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import torch
from torch import Tensor

from lerobot_sieve.dataset.columns import to_numpy
from lerobot_sieve.dataset.mix_columns import IS_HUMAN, OWN, QUALITY
from lerobot_sieve.dataset.stores.folder import Store
from lerobot_sieve.support.json_types import JsonObject

ListedStats = dict[str, list[float]]  # The mean, the std and so on, each with a number for each value.


@dataclass(frozen=True)
class OwnValues:
    """The robot's own part of the action or of the state."""

    # (rows, width). Tensors reach spawned workers through shared memory, where arrays would be copied to each.
    values: Tensor
    mean: Tensor  # (width,)


@dataclass(frozen=True)
class MixColumn:
    """The action or the state, as it is presented: the shared values, then any of the robot's own."""

    shared_width: int
    own: OwnValues | None
    names: list[str]
    stats: ListedStats


@dataclass(frozen=True)
class MixRows:
    indices: np.ndarray  # (rows,): the `index` column, which ascends.
    episode_indices: np.ndarray  # (rows,)
    is_human: np.ndarray  # (rows,)
    quality: np.ndarray  # (rows,)
    episode_starts: np.ndarray  # (episodes + 1,): each one's first row, and then the number of rows.
    columns: dict[str, MixColumn]  # The action and the state.

    @property
    def episode_lengths(self) -> np.ndarray:
        """(rows,): the length of each row's episode."""
        lengths = np.diff(self.episode_starts)
        return np.repeat(lengths, lengths)

    @property
    def frames_left(self) -> np.ndarray:
        """(rows,): it counts the row itself and those after it in its episode."""
        ends = np.repeat(self.episode_starts[1:], np.diff(self.episode_starts))
        return ends - np.arange(len(ends))

    def episode_around(self, row: int) -> range:
        """The rows of the episode that this row is in."""
        following = np.searchsorted(self.episode_starts, row, side="right")
        return range(self.episode_starts[following - 1], self.episode_starts[following])


def read_mix_rows(folder: Path, shared_widths: dict[str, int], joined: bool) -> MixRows:
    """Unless `joined`, the columns have only their shared values."""
    stats = json.loads((folder / "meta/stats.json").read_bytes())
    features = json.loads((folder / "meta/info.json").read_bytes())["features"]
    own_columns = [column for column in OWN.values() if joined and column in features]
    arrays = _read_columns(folder, ["index", "episode_index", IS_HUMAN, QUALITY, *own_columns])

    columns = {}
    for key, own_column in OWN.items():
        columns[key] = _shared_column(shared_widths[key], features[key], stats[key])
        if own_column in own_columns:
            columns[key] = _with_own_values(columns[key], arrays[own_column], features[own_column], stats[own_column])

    _, first_rows = np.unique(arrays["episode_index"], return_index=True)
    return MixRows(
        indices=arrays["index"],
        episode_indices=arrays["episode_index"],
        is_human=arrays[IS_HUMAN],
        quality=arrays[QUALITY],
        episode_starts=np.append(first_rows, len(arrays["index"])),
        columns=columns,
    )


def _read_columns(folder: Path, names: list[str]) -> dict[str, np.ndarray]:
    store = Store(folder)
    files = sorted(file for file in store.names if file.startswith("data/") and file.endswith(".parquet"))
    table = pa.concat_tables(store.table(file, names) for file in files)
    return {name: np.array(to_numpy(table[name])) for name in names}


def _shared_column(width: int, feature: JsonObject, stats: ListedStats) -> MixColumn:
    """The stored column starts with the shared values in either layout."""
    shared_stats = {name: numbers[:width] for name, numbers in stats.items()}
    return MixColumn(shared_width=width, own=None, names=feature["names"][:width], stats=shared_stats)


def _with_own_values(shared: MixColumn, values: np.ndarray, feature: JsonObject, stats: ListedStats) -> MixColumn:
    own = OwnValues(values=torch.from_numpy(values).float().reshape(len(values), -1), mean=torch.tensor(stats["mean"]))
    joined_stats = dict(shared.stats)
    for name, numbers in shared.stats.items():
        if name != "count":  # It is one number for the whole column.
            joined_stats[name] = numbers + stats.get(name, [])
    return MixColumn(
        shared_width=shared.shared_width, own=own, names=shared.names + feature["names"], stats=joined_stats
    )
