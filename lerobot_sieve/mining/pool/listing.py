"""A pool's list of episodes, in one file for each batch, and its list of what was left out."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from lerobot_sieve.dataset.columns import from_texts, table_of
from lerobot_sieve.hands.recordings import Identity
from lerobot_sieve.support.errors import SieveError

LEFT_OUT = "left_out.parquet"


@dataclass(frozen=True, slots=True)
class ListedEpisode:
    name: str
    instruction: str
    fps: float
    length: int
    keys: int
    windows: int
    identity: Identity
    is_removed: bool = False


@dataclass(frozen=True, slots=True)
class Omission:
    """Why an episode is not in the pool, and its stamp when that was found."""

    reason: str
    stamp: str


def batch_files(folder: Path) -> list[Path]:
    return sorted(folder.glob("episodes/*.parquet"))


def listed_episodes(folder: Path) -> list[ListedEpisode]:
    return [episode for file in batch_files(folder) for episode in _read_batch(file)]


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
    _write_whole(file, table_of(columns))


def revise_listing(folder: Path, removed: Collection[str], identities: Mapping[str, Identity]) -> None:
    """Mark episodes as removed, and give others a new identity. Both go by name."""
    if not removed and not identities:
        return
    for file in batch_files(folder):
        episodes = _read_batch(file)
        revised = []
        for episode in episodes:
            if episode.name in removed:
                episode = replace(episode, is_removed=True)
            elif episode.name in identities and not episode.is_removed:
                episode = replace(episode, identity=identities[episode.name])
            revised.append(episode)
        if revised != episodes:
            write_batch(file, revised)


def read_omissions(folder: Path) -> dict[str, Omission]:
    try:
        rows = pq.ParquetFile(folder / LEFT_OUT).read().to_pylist()
    except (pa.ArrowException, OSError):
        return {}  # The list only saves reading those episodes again.
    return {row["name"]: Omission(row["reason"], row.get("stamp", "")) for row in rows}


def write_omissions(folder: Path, omissions: Mapping[str, Omission]) -> None:
    names = sorted(omissions)
    columns = {
        "name": from_texts(names),
        "reason": from_texts([omissions[name].reason for name in names]),
        "stamp": from_texts([omissions[name].stamp for name in names]),
    }
    _write_whole(folder / LEFT_OUT, table_of(columns))


def _read_batch(file: Path) -> list[ListedEpisode]:
    """Format 1 has no stamp, fingerprint or removed."""
    try:
        with pq.ParquetFile(file) as opened:
            rows = opened.read().to_pylist()
        return [
            ListedEpisode(
                row["name"],
                row["instruction"],
                row["fps"],
                row["length"],
                row["keys"],
                row["windows"],
                Identity(row.get("stamp", ""), row.get("fingerprint", "")),
                row.get("removed", False),
            )
            for row in rows
        ]
    except (pa.ArrowException, KeyError) as error:
        raise SieveError(f"{file} is damaged. Index the corpus into a new folder.") from error


def _write_whole(file: Path, table: pa.Table) -> None:
    partial = file.with_name(".partial")
    pq.write_table(table, partial)
    partial.replace(file)
