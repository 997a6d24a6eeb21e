"""A pool on disk: flat arrays that only grow, and a list of episodes that says how much of them counts.

Each batch is appended to the arrays first and listed afterwards, so a killed run leaves only a tail that the next
one cuts off.
"""

import json
import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from lerobot_sieve.errors import SieveError
from lerobot_sieve.mining.pool import Pool
from lerobot_sieve.mining.windows import CHANNELS, KEY_STRIDE, SKETCH_WIDTH, HandFrames
from lerobot_sieve.sources.columns import from_texts, table_of

# Each file's type, and the shape of what it holds for one key.
ARRAYS = {
    "frames.left": (np.int16, (KEY_STRIDE, CHANNELS)),
    "frames.right": (np.int16, (KEY_STRIDE, CHANNELS)),
    "seen": (np.bool_, (KEY_STRIDE, 2)),
    "activity": (np.uint8, (2,)),
    "sketches.left": (np.int8, (SKETCH_WIDTH,)),
    "sketches.right": (np.int8, (SKETCH_WIDTH,)),
}


@dataclass(frozen=True)
class PoolEpisode:
    name: str
    instruction: str
    fps: float
    length: int
    size: int
    arrays: dict[str, np.ndarray]


def listed_episodes(folder: Path) -> dict[str, list[Any]]:
    columns: dict[str, list[Any]] = {
        name: [] for name in ("name", "instruction", "fps", "length", "size", "keys", "windows")
    }
    try:
        for file in sorted(folder.glob("episodes/*.parquet")):
            for name, values in pq.ParquetFile(file).read().to_pydict().items():
                columns[name] += values
    except (pa.ArrowException, KeyError) as error:
        raise SieveError(f"{file} is damaged. Index the corpus into a new folder.") from error
    return columns


class PoolWriter:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        (folder / "episodes").mkdir(exist_ok=True)
        self._batches = len(list(folder.glob("episodes/*.parquet")))
        key_count = sum(listed_episodes(folder)["keys"])
        for name in ARRAYS:
            (folder / f"{name}.bin").touch()
            os.truncate(_checked(folder, name, key_count), _bytes_of(name, key_count))

    def append(self, episodes: list[PoolEpisode]) -> None:
        for name in ARRAYS:
            with (self.folder / f"{name}.bin").open("ab") as file:
                file.writelines(episode.arrays[name].tobytes() for episode in episodes)
        columns = {
            name: from_texts([getattr(episode, name) for episode in episodes]) for name in ("name", "instruction")
        }
        columns |= {
            name: np.array([getattr(episode, name) for episode in episodes]) for name in ("fps", "length", "size")
        }
        columns["keys"] = np.array([len(episode.arrays["activity"]) for episode in episodes])
        columns["windows"] = np.array([episode.arrays["seen"].any(-1).sum() for episode in episodes])
        partial = self.folder / "episodes/.partial"
        pq.write_table(table_of(columns), partial)
        partial.replace(self.folder / f"episodes/{self._batches:08d}.parquet")
        self._batches += 1


def read_pool(folder: Path) -> Pool:
    listed = listed_episodes(folder)
    if not listed["name"]:
        raise SieveError(f"{folder} holds no episodes. Run `lerobot-sieve index` to the end first.")
    count, latest = sum(listed["keys"]), {name: at for at, name in enumerate(listed["name"])}
    arrays = {
        name: np.asarray(np.memmap(_checked(folder, name, count), dtype, "r", shape=(count, *shape)))
        for name, (dtype, shape) in ARRAYS.items()
    }
    return Pool(
        HandFrames((arrays["frames.left"].reshape(-1, CHANNELS), arrays["frames.right"].reshape(-1, CHANNELS))),
        arrays["seen"].reshape(-1, 2),
        arrays["activity"],
        (arrays["sketches.left"], arrays["sketches.right"]),
        np.cumsum([0, *listed["keys"]]),
        listed["name"],
        listed["instruction"],
        np.array(listed["fps"]),
        np.array(listed["length"]),
        np.array(listed["windows"]),
        np.isin(np.arange(len(listed["name"])), list(latest.values())),
    )


def write_location(folder: Path, folders: Iterable[Path]) -> None:
    """Where the human data lies on this machine. Unlike the recipe, this is never published."""
    (folder / "location.json").write_text(json.dumps({"root": next(map(str, folders), None)}))


def read_location(folder: Path) -> Path | None:
    root = json.loads((folder / "location.json").read_bytes())["root"] if (folder / "location.json").is_file() else None
    return Path(root) if root else None


def _bytes_of(name: str, key_count: int) -> int:
    dtype, shape = ARRAYS[name]
    return key_count * int(np.prod(shape)) * np.dtype(dtype).itemsize


def _checked(folder: Path, name: str, key_count: int) -> Path:
    path = folder / f"{name}.bin"
    if not path.is_file() or path.stat().st_size < _bytes_of(name, key_count):
        raise SieveError(f"{path} is missing or truncated. Copy the pool again, or index the corpus into a new folder.")
    return path
