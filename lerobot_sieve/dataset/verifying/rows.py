"""Check the rows against the metadata, and that state and action are numbers."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from lerobot_sieve.dataset import columns
from lerobot_sieve.dataset.episodes import RAGGED
from lerobot_sieve.dataset.features import Features
from lerobot_sieve.dataset.verifying.listing import Listing
from lerobot_sieve.support.errors import SieveError, abridged

TOLERANCE_SECONDS = 1e-4


def row_problems(listing: Listing) -> Iterator[str]:
    features = {key: feature for key, feature in listing.features.items() if feature.dtype != "video"}
    files, first_row = listing.by_file(), 0
    if list(files) != sorted(files):
        yield "The data files, sorted by name, are not in episode order."
    for name, episodes in files.items():
        try:
            table = listing.store.table(name)
        except SieveError as error:
            yield f"{error}."
        else:
            problems = list(_column_problems(table, features)) or _numbering_problems(
                listing, table, episodes, first_row
            )
            yield from (f"{name}: {problem}" for problem in problems)
        first_row += sum(episode["length"] for episode in episodes)


def _column_problems(table: pa.Table, features: Features) -> Iterator[str]:
    if undeclared := set(table.column_names) - features.keys():
        yield f"{abridged(sorted(undeclared))} is not declared in meta/info.json."
    for key in dict.fromkeys([*features, *columns.STANDARD_COLUMNS]):
        if key not in table.column_names:
            yield f"the column {key} is missing."
        elif key in features and columns.is_numeric(table[key].type) and features[key].shape != RAGGED:
            values = columns.to_numpy(table[key])
            if values is None or list(values.shape[1:]) != ([] if features[key].shape == [1] else features[key].shape):
                yield f"{key} does not have its declared shape {features[key].shape}."


def _numbering_problems(
    listing: Listing, table: pa.Table, episodes: list[dict[str, Any]], first_row: int
) -> Iterator[str]:
    lengths = [episode["length"] for episode in episodes]
    if len(table) != sum(lengths):
        yield f"{len(table)} rows, where its episodes have {sum(lengths)}."
        return
    frames = np.concatenate([np.arange(length) for length in lengths])
    expected = {
        "index": first_row + np.arange(len(table)),
        "episode_index": np.repeat([episode["episode_index"] for episode in episodes], lengths),
        "frame_index": frames,
        "timestamp": (frames / listing.info["fps"]).astype(np.float32),
    }
    for key, values in expected.items():
        wrong = np.flatnonzero(~(np.abs(table[key].to_numpy() - values) < TOLERANCE_SECONDS))
        if len(wrong):
            yield f"{key} is {table[key][wrong[0]]} in row {wrong[0]}, where it should be {values[wrong[0]]}."
    for episode, tasks in zip(episodes, np.split(table["task_index"].to_numpy(), np.cumsum(lengths)[:-1]), strict=True):
        if not all(
            0 <= index < len(listing.tasks) and listing.tasks[index]["task"] in episode["tasks"] for index in set(tasks)
        ):
            yield f"episode {episode['episode_index']} has a task_index that is not one of its listed tasks."


def motion_problems(listing: Listing) -> Iterator[str]:
    """One NaN in state or action makes a loss NaN. Elsewhere it may mark a missing reading, and is no fault.

    Run once the rows are known to be whole.
    """
    for name in listing.by_file():
        table = listing.store.table(name, ["episode_index", *listing.motion_keys])
        for key in listing.motion_keys:
            values = columns.to_numpy(table[key])
            if values is None:
                continue
            is_whole = np.isfinite(values).reshape(len(table), -1).all(axis=1)
            if not is_whole.all():
                episodes = np.unique(table["episode_index"].to_numpy()[~is_whole])
                yield f"{name}: {key} has NaN or infinity in episode {abridged(episodes)}."
