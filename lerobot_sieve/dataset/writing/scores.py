"""lerobot's `scores/*.parquet`: values for some frames, with the dataset that they belong to in the file's metadata."""

import io
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from lerobot_sieve.dataset.columns import from_numpy, to_numpy
from lerobot_sieve.dataset.episodes import Dataset
from lerobot_sieve.dataset.joining.parts import Part, parts_of
from lerobot_sieve.dataset.takes import Take
from lerobot_sieve.support.errors import SieveError, abridged
from lerobot_sieve.support.progress import say

SCORE_FILE = re.compile(r"scores/[^/]+\.parquet")
IDENTITY_KEY = b"lerobot.scores.dataset"


@dataclass(frozen=True)
class _Keys:
    """Which frame each row of a score file is about."""

    indices: np.ndarray
    episodes: np.ndarray
    frames: np.ndarray


def renumbered_scores(source: Dataset, takes: list[Take], repo_id: str) -> dict[str, bytes]:
    """The subset's score files, by name. lerobot reads them only in a dataset that is opened as `repo_id`."""
    files = {}
    parts = parts_of(source)
    for name in sorted({name for part in parts for name in filter(SCORE_FILE.fullmatch, part.dataset.store.names)}):
        try:
            files[name] = _renumbered_file(name, parts, takes, repo_id)
        except SieveError as error:
            say(f"Leaving out {name}: {error}.")
    if files:
        say(f"Scores are renumbered. lerobot loads them when the subset's repo_id is given as {repo_id}.")
    return files


def scores_for_repo(path: Path, repo_id: str) -> bytes:
    """A score file as it must be in a dataset that is published under another name."""
    table = pq.ParquetFile(path).read()
    return _with_identity(table, {"repo_id": repo_id})


def scored_episodes(table: pa.Table, source: Dataset) -> np.ndarray:
    """The episode of each row of a score file. Raises SieveError if the file does not fit the dataset."""
    keys = _keys_of(table)
    _check_against_source(keys, source, _first_rows(source))
    return keys.episodes


def _renumbered_file(name: str, parts: list[Part], takes: list[Take], repo_id: str) -> bytes:
    lacking = [part.name for part in parts if name not in part.dataset.store.names]
    if lacking:
        raise SieveError(f"it is not in {abridged(lacking)}")
    tables = []
    episodes = 0
    frames = 0
    for part in parts:
        own_takes = takes[episodes : episodes + len(part.dataset.episodes)]
        tables.append(_renumbered(part.dataset.store.table(name), part, own_takes, episodes, frames))
        episodes += len(own_takes)
        frames += sum(take.length for take in own_takes)
    if not all(_without_identity(table).equals(_without_identity(tables[0]), check_metadata=True) for table in tables):
        raise SieveError("the sources were not scored in the same way")
    identity = {"repo_id": repo_id, "revision": None, "total_episodes": episodes, "total_frames": frames}
    return _with_identity(pa.concat_tables(tables), identity)


def _without_identity(table: pa.Table) -> pa.Schema:
    return table.schema.with_metadata({**table.schema.metadata, IDENTITY_KEY: b""})


def _renumbered(table: pa.Table, part: Part, takes: list[Take], first_episode: int, first_row: int) -> pa.Table:
    """The rows that these takes keep. In the subset, the takes start at that episode and that row."""
    source = part.dataset
    old = _keys_of(table)
    first_rows = _first_rows(source)
    _check_against_source(old, source, first_rows)

    # For each of the subset's rows: its index in the source, its episode, and its frame.
    starts = [first_rows[take.episode.index - part.first_index] for take in takes]
    source_indices = np.concatenate([start + take.positions for start, take in zip(starts, takes, strict=True)])
    episodes = first_episode + np.repeat(np.arange(len(takes)), [take.length for take in takes])
    frames = np.concatenate([np.arange(take.length) for take in takes])

    _, scored_rows, rows = np.intersect1d(old.indices, source_indices, return_indices=True)
    table = table.take(from_numpy(scored_rows))
    new_keys = {"index": first_row + rows, "episode_index": episodes[rows], "frame_index": frames[rows]}
    for name, values in new_keys.items():
        table = table.set_column(table.column_names.index(name), name, from_numpy(values.astype(np.int64)))
    return table


def _keys_of(table: pa.Table) -> _Keys:
    return _Keys(_key_column(table, "index"), _key_column(table, "episode_index"), _key_column(table, "frame_index"))


def _key_column(table: pa.Table, name: str) -> np.ndarray:
    values = to_numpy(table[name]) if name in table.column_names else None
    if values is None or IDENTITY_KEY not in (table.schema.metadata or {}):
        raise SieveError("it is not one of lerobot's score files")
    return values


def _first_rows(source: Dataset) -> dict[int, int]:
    """The index of each listed episode's first row."""
    starts = accumulate((episode.length for episode in source.listed), initial=0)
    return {episode.index: start for episode, start in zip(source.listed, starts, strict=False)}


def _check_against_source(keys: _Keys, source: Dataset, first_rows: dict[int, int]) -> None:
    """The check that lerobot makes: each row's index is that of its frame."""
    listed = np.array(list(first_rows))
    lengths = np.array([episode.length for episode in source.listed])
    places = np.searchsorted(listed, keys.episodes).clip(max=len(listed) - 1)
    is_a_frame = (listed[places] == keys.episodes) & (keys.frames >= 0) & (keys.frames < lengths[places])
    has_its_index = keys.indices == np.array(list(first_rows.values()))[places] + keys.frames
    if not (is_a_frame & has_its_index).all():
        raise SieveError("it no longer matches the source's episodes")


def _with_identity(table: pa.Table, changes: Mapping[str, object]) -> bytes:
    """lerobot's merge_scores needs one row group for each episode."""
    metadata = table.schema.metadata
    try:
        identity = {**json.loads(metadata[IDENTITY_KEY]), **changes}
    except (ValueError, TypeError) as error:
        raise SieveError("it does not say which dataset it belongs to") from error
    table = table.replace_schema_metadata(metadata | {IDENTITY_KEY: json.dumps(identity, sort_keys=True)})
    _, starts, counts = np.unique(_key_column(table, "episode_index"), return_index=True, return_counts=True)
    file = io.BytesIO()
    with pq.ParquetWriter(file, table.schema) as writer:
        for start, count in zip(starts, counts, strict=True):
            writer.write_table(table.slice(start, count), row_group_size=count)
    return file.getvalue()
