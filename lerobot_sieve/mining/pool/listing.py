"""A pool's list of episodes, in one file for each batch."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from lerobot_sieve.dataset.columns import from_texts, table_of
from lerobot_sieve.hands.recordings import Identity
from lerobot_sieve.support.errors import SieveError
from lerobot_sieve.support.json_types import JsonObject


@dataclass(frozen=True, slots=True, kw_only=True)
class ListedEpisode:
    name: str
    instruction: str
    fps: float
    length: int  # In the source's own frames.
    keys: int  # How much of the pool's arrays it takes.
    windows: int
    identity: Identity
    is_removed: bool = False


def batch_files(folder: Path) -> list[Path]:
    return sorted(folder.glob("episodes/*.parquet"))


def listed_episodes(folder: Path) -> list[ListedEpisode]:
    """In the order of the pool's arrays, with those that have been removed."""
    episodes = []
    for file in batch_files(folder):
        episodes += _read_batch(file)
    return episodes


def write_batch(file: Path, episodes: Sequence[ListedEpisode]) -> None:
    columns = {
        "name": from_texts([episode.name for episode in episodes]),
        "instruction": from_texts([episode.instruction for episode in episodes]),
        "fps": np.array([episode.fps for episode in episodes]),
        "length": np.array([episode.length for episode in episodes]),
        "keys": np.array([episode.keys for episode in episodes]),
        "windows": np.array([episode.windows for episode in episodes]),
        "stamp": from_texts([episode.identity.stamp for episode in episodes]),
        "fingerprint": from_texts([episode.identity.fingerprint for episode in episodes]),
        "removed": np.array([episode.is_removed for episode in episodes]),
    }
    write_whole(file, table_of(columns))


def revise_listing(folder: Path, removed: Collection[str], identities: Mapping[str, Identity]) -> None:
    """Mark episodes as removed, and give others a new identity. Both go by name."""
    if not removed and not identities:
        return
    for file in batch_files(folder):
        episodes = _read_batch(file)
        revised = [_revised(episode, removed, identities) for episode in episodes]
        if revised != episodes:
            write_batch(file, revised)


def write_whole(file: Path, table: pa.Table) -> None:
    """A killed run leaves the old file or the new, and never a part of one."""
    partial = file.with_name(".partial")
    pq.write_table(table, partial)
    partial.replace(file)


def _revised(episode: ListedEpisode, removed: Collection[str], identities: Mapping[str, Identity]) -> ListedEpisode:
    if episode.name in removed:
        return replace(episode, is_removed=True)
    if episode.name in identities and not episode.is_removed:
        return replace(episode, identity=identities[episode.name])
    return episode


def _read_batch(file: Path) -> list[ListedEpisode]:
    try:
        with pq.ParquetFile(file) as opened:
            rows = opened.read().to_pylist()
        return [_from_row(row) for row in rows]
    except (pa.ArrowException, KeyError) as error:
        raise SieveError(f"{file} is damaged. Index the corpus into a new folder.") from error


def _from_row(row: JsonObject) -> ListedEpisode:
    """Format 1 has no stamp, fingerprint or removed."""
    return ListedEpisode(
        name=row["name"],
        instruction=row["instruction"],
        fps=row["fps"],
        length=row["length"],
        keys=row["keys"],
        windows=row["windows"],
        identity=Identity(row.get("stamp", ""), row.get("fingerprint", "")),
        is_removed=row.get("removed", False),
    )
