"""Check the rows against the metadata, and that state and action are numbers."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from lerobot_sieve.dataset import columns
from lerobot_sieve.dataset.episodes import RAGGED
from lerobot_sieve.dataset.features import Feature, Features
from lerobot_sieve.dataset.verifying.episode_list import ListedEpisode
from lerobot_sieve.dataset.verifying.listing import INFO, Listing
from lerobot_sieve.support.errors import SieveError, abridged

TOLERANCE_SECONDS = 1e-4  # lerobot's default `tolerance_s`.


def row_problems(listing: Listing) -> Iterator[str]:
    names = list(listing.by_data_file)
    if names != sorted(names):
        yield "The data files, sorted by name, are not in episode order."
    first_row = 0
    for name, episodes in listing.by_data_file.items():
        yield from _file_problems(listing, name, first_row)
        first_row += sum(episode.length for episode in episodes)


def motion_problems(listing: Listing) -> Iterator[str]:
    """One NaN in state or action makes a loss NaN. Elsewhere it may mark a missing reading, and is no fault.

    Run once the rows are known to be whole.
    """
    for name in listing.by_data_file:
        table = listing.store.table(name, ["episode_index", *listing.motion_keys])
        for key in listing.motion_keys:
            values = columns.to_numpy(table[key])
            if values is None:
                continue
            is_finite_row = np.isfinite(values).reshape(len(table), -1).all(axis=1)
            if not is_finite_row.all():
                episodes = np.unique(table["episode_index"].to_numpy()[~is_finite_row])
                yield f"{name}: {key} has NaN or infinity in episode {abridged(episodes)}."


def _file_problems(listing: Listing, name: str, first_row: int) -> Iterator[str]:
    try:
        table = listing.store.table(name)
    except SieveError as error:
        yield f"{error}."
        return
    for problem in _table_problems(listing, table, listing.by_data_file[name], first_row):
        yield f"{name}: {problem}"


def _table_problems(listing: Listing, table: pa.Table, episodes: list[ListedEpisode], first_row: int) -> Iterator[str]:
    """The values are looked at only if the table has the right columns and the right number of rows."""
    column_problems = list(_column_problems(table, listing.info.features))
    listed_rows = sum(episode.length for episode in episodes)
    if column_problems:
        yield from column_problems
    elif len(table) != listed_rows:
        yield f"{len(table)} rows, where its episodes have {listed_rows}."
    else:
        yield from _numbering_problems(table, episodes, first_row, listing.info.fps)
        yield from _task_problems(listing, table, episodes)


def _column_problems(table: pa.Table, features: Features) -> Iterator[str]:
    declared = {key: feature for key, feature in features.items() if feature.dtype != "video"}
    undeclared = sorted(set(table.column_names) - declared.keys())
    if undeclared:
        yield f"{abridged(undeclared)} is not declared in {INFO}."
    for key in dict.fromkeys([*declared, *columns.STANDARD_COLUMNS]):
        if key not in table.column_names:
            yield f"the column {key} is missing."
        elif key in declared and not _has_declared_shape(table[key], declared[key]):
            yield f"{key} does not have its declared shape {declared[key].shape}."


def _has_declared_shape(column: columns.Column, feature: Feature) -> bool:
    if not columns.is_numeric(column.type) or feature.shape == RAGGED:
        return True
    values = columns.to_numpy(column)
    if values is None:
        return False
    if feature.shape == [1]:
        return values.ndim == 1  # lerobot takes this shape to mean plain numbers.
    return list(values.shape[1:]) == feature.shape


def _numbering_problems(table: pa.Table, episodes: list[ListedEpisode], first_row: int, fps: float) -> Iterator[str]:
    lengths = [episode.length for episode in episodes]
    frames = np.concatenate([np.arange(length) for length in lengths])
    expected_columns = {
        "index": first_row + np.arange(len(table)),
        "episode_index": np.repeat([episode.index for episode in episodes], lengths),
        "frame_index": frames,
        "timestamp": (frames / fps).astype(np.float32),
    }
    for key, expected in expected_columns.items():
        is_right = np.abs(table[key].to_numpy() - expected) < TOLERANCE_SECONDS  # False for NaN.
        if not is_right.all():
            row = is_right.argmin()
            yield f"{key} is {table[key][row]} in row {row}, where it should be {expected[row]}."


def _task_problems(listing: Listing, table: pa.Table, episodes: list[ListedEpisode]) -> Iterator[str]:
    ends = np.cumsum([episode.length for episode in episodes])
    indices_by_episode = np.split(table["task_index"].to_numpy(), ends[:-1])
    for episode, task_indices in zip(episodes, indices_by_episode, strict=True):
        if not all(_is_task_of(episode, index, listing) for index in set(task_indices)):
            yield f"episode {episode.index} has a task_index that is not one of its listed tasks."


def _is_task_of(episode: ListedEpisode, task_index: int, listing: Listing) -> bool:
    return 0 <= task_index < len(listing.tasks) and listing.tasks[task_index].text in episode.tasks
