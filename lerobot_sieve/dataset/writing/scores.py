"""lerobot's `scores/*.parquet`: values for some frames, with the dataset that they belong to in the file's metadata."""

import io
import json
import re
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from lerobot_sieve.dataset.columns import from_numpy, to_numpy
from lerobot_sieve.dataset.episodes import Dataset
from lerobot_sieve.support.errors import SieveError
from lerobot_sieve.support.progress import say

SCORE_FILE = re.compile(r"scores/[^/]+\.parquet")
IDENTITY_KEY = b"lerobot.scores.dataset"
KEY_COLUMNS = ("index", "episode_index", "frame_index")


def renumbered_scores(kept: Dataset, repo_id: str) -> dict[str, bytes]:
    """The subset's score files, by name. lerobot reads them only in a dataset that is opened as `repo_id`."""
    files = {}
    for name in sorted(filter(SCORE_FILE.fullmatch, kept.store.names)):
        try:
            files[name] = _renumbered(kept.store.table(name), kept, repo_id)
        except SieveError as error:
            say(f"Leaving out {name}: {error}.")
    if files:
        say(f"Scores are renumbered. lerobot loads them when the subset's repo_id is given as {repo_id}.")
    return files


def scores_for_repo(path: Path, repo_id: str) -> bytes:
    """A score file as it must be in a dataset that is published under another name."""
    table = pq.ParquetFile(path).read()
    return _with_identity(table, {"repo_id": repo_id})


def _renumbered(table: pa.Table, kept: Dataset, repo_id: str) -> bytes:
    keys = [to_numpy(table[name]) if name in table.column_names else None for name in KEY_COLUMNS]
    indices, episodes, frames = keys
    if indices is None or episodes is None or frames is None or IDENTITY_KEY not in (table.schema.metadata or {}):
        raise SieveError("it is not one of lerobot's score files")
    if not _fits_the_source(kept, indices, episodes, frames):
        raise SieveError("it no longer matches the source's episodes")

    kept_indices = np.array([episode.index for episode in kept.episodes])
    new_episodes = np.searchsorted(kept_indices, episodes).clip(max=len(kept_indices) - 1)
    is_kept = (kept_indices[new_episodes] == episodes) & (frames < kept.lengths[new_episodes])
    new_indices = (np.cumsum(kept.lengths) - kept.lengths)[new_episodes] + frames
    for name, values in (("index", new_indices), ("episode_index", new_episodes)):
        table = table.set_column(table.column_names.index(name), name, from_numpy(values.astype(np.int64)))
    rows = np.flatnonzero(is_kept)
    table = table.take(from_numpy(rows[np.argsort(new_indices[rows])]))
    totals = {"total_episodes": len(kept.episodes), "total_frames": int(kept.lengths.sum())}
    return _with_identity(table, {"repo_id": repo_id, "revision": None, **totals})


def _fits_the_source(dataset: Dataset, indices: np.ndarray, episodes: np.ndarray, frames: np.ndarray) -> bool:
    """The check that lerobot makes: each row's index is that of its frame."""
    listed = np.array([episode.index for episode in dataset.listed])
    lengths = np.array([episode.length for episode in dataset.listed])
    places = np.searchsorted(listed, episodes).clip(max=len(listed) - 1)
    is_a_frame = (listed[places] == episodes) & (frames >= 0) & (frames < lengths[places])
    return bool((is_a_frame & (indices == (np.cumsum(lengths) - lengths)[places] + frames)).all())


def _with_identity(table: pa.Table, changes: dict[str, object]) -> bytes:
    """lerobot's merge_scores needs one row group for each episode."""
    metadata = table.schema.metadata
    try:
        identity = json.loads(metadata[IDENTITY_KEY]) | changes
    except (ValueError, TypeError) as error:
        raise SieveError("it does not say which dataset it belongs to") from error
    table = table.replace_schema_metadata(metadata | {IDENTITY_KEY: json.dumps(identity, sort_keys=True)})
    _, starts, counts = np.unique(to_numpy(table["episode_index"]), return_index=True, return_counts=True)  # type: ignore[call-overload]
    file = io.BytesIO()
    with pq.ParquetWriter(file, table.schema) as writer:
        for start, count in zip(starts, counts, strict=True):
            writer.write_table(table.slice(start, count), row_group_size=count)
    return file.getvalue()
