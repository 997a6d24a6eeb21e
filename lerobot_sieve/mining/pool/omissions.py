"""A pool's list of the episodes of its corpus that were left out."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from lerobot_sieve.dataset.columns import from_texts, table_of
from lerobot_sieve.hands.recordings import Corpus, Identity
from lerobot_sieve.mining.pool.listing import write_whole

OMISSIONS_FILE = "left_out.parquet"


@dataclass(frozen=True, slots=True, kw_only=True)
class Omission:
    """Why an episode is not in the pool, and its stamp when that was found."""

    reason: str
    stamp: str


def known_omissions(folder: Path, corpus: Corpus, stamps: Mapping[str, str]) -> dict[str, Omission]:
    """The episodes that need no read to be left out, by name. `stamps` are of all those that have a video.

    One that was unreadable is not among them, since that can pass.
    """
    unfilmed = [name for name in corpus.names() if name not in stamps]
    omissions = dict.fromkeys(unfilmed, Omission(reason="no video", stamp=""))
    for name, omission in _read_omissions(folder).items():
        is_untouched = Identity(omission.stamp).has_stamp(stamps.get(name, ""))
        if is_untouched and not omission.reason.startswith("unreadable"):
            omissions[name] = omission
    return omissions


def write_omissions(folder: Path, omissions: Mapping[str, Omission]) -> None:
    names = sorted(omissions)
    columns = {
        "name": from_texts(names),
        "reason": from_texts([omissions[name].reason for name in names]),
        "stamp": from_texts([omissions[name].stamp for name in names]),
    }
    write_whole(folder / OMISSIONS_FILE, table_of(columns))


def _read_omissions(folder: Path) -> dict[str, Omission]:
    try:
        with pq.ParquetFile(folder / OMISSIONS_FILE) as opened:
            rows = opened.read().to_pylist()
    except (pa.ArrowException, OSError):
        return {}  # The list only saves reading those episodes again.
    return {row["name"]: Omission(reason=row["reason"], stamp=row.get("stamp", "")) for row in rows}
