"""A pool on disk: flat arrays that only grow, and a list of episodes that says how much of them counts.

Each batch is appended to the arrays first and listed afterwards, so a killed run leaves only a tail that the next
one cuts off.
"""

import json
import os
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from lerobot_sieve.mining.pool.episode import PoolEpisode
from lerobot_sieve.mining.pool.listing import ListedEpisode, batch_files, listed_episodes, write_batch
from lerobot_sieve.mining.pool.pool import Pool
from lerobot_sieve.mining.windows import CHANNELS, KEY_STRIDE, SKETCH_WIDTH, HandFrames
from lerobot_sieve.support.errors import SieveError

# Each file's type, and the shape of what it holds for one key.
ARRAYS = {
    "frames.left": (np.int16, (KEY_STRIDE, CHANNELS)),
    "frames.right": (np.int16, (KEY_STRIDE, CHANNELS)),
    "seen": (np.bool_, (KEY_STRIDE, 2)),
    "activity": (np.uint8, (2,)),
    "sketches.left": (np.int8, (SKETCH_WIDTH,)),
    "sketches.right": (np.int8, (SKETCH_WIDTH,)),
}


class PoolWriter:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        (folder / "episodes").mkdir(exist_ok=True)
        self._batches = len(batch_files(folder))
        key_count = sum(episode.keys for episode in listed_episodes(folder))
        for name in ARRAYS:
            (folder / f"{name}.bin").touch()
            os.truncate(_checked(folder, name, key_count), _bytes_of(name, key_count))

    def append(self, episodes: list[PoolEpisode]) -> None:
        for name in ARRAYS:
            with (self.folder / f"{name}.bin").open("ab") as file:
                file.writelines(episode.arrays[name].tobytes() for episode in episodes)
        write_batch(self.folder / f"episodes/{self._batches:08d}.parquet", [_listed(episode) for episode in episodes])
        self._batches += 1


def read_pool(folder: Path) -> Pool:
    listed = listed_episodes(folder)
    if not listed:
        raise SieveError(f"{folder} holds no episodes. Run `lerobot-sieve index` to the end first.")
    first_keys = np.cumsum([0, *(episode.keys for episode in listed)])
    count = int(first_keys[-1])
    arrays = {
        name: np.asarray(np.memmap(_checked(folder, name, count), dtype, "r", shape=(count, *shape)))
        for name, (dtype, shape) in ARRAYS.items()
    }
    # Format 1 marks nothing as removed: it lists the name again.
    latest = {episode.name: at for at, episode in enumerate(listed)}
    is_current = [latest[episode.name] == at and not episode.is_removed for at, episode in enumerate(listed)]
    return Pool(
        frames=HandFrames((arrays["frames.left"].reshape(-1, CHANNELS), arrays["frames.right"].reshape(-1, CHANNELS))),
        is_seen=arrays["seen"].reshape(-1, 2),
        activity=arrays["activity"],
        sketches=(arrays["sketches.left"], arrays["sketches.right"]),
        first_keys=first_keys,
        names=[episode.name for episode in listed],
        instructions=[episode.instruction for episode in listed],
        fps=np.array([episode.fps for episode in listed]),
        lengths=np.array([episode.length for episode in listed]),
        window_counts=np.array([episode.windows for episode in listed]),
        is_current=np.array(is_current),
        identities=[episode.identity for episode in listed],
    )


def write_location(folder: Path, folders: Iterable[Path]) -> None:
    """Where the human data lies on this machine. Unlike the recipe, this is never published."""
    (folder / "location.json").write_text(json.dumps({"root": next(map(str, folders), None)}))


def read_location(folder: Path) -> Path | None:
    root = json.loads((folder / "location.json").read_bytes())["root"] if (folder / "location.json").is_file() else None
    return Path(root) if root else None


def _listed(episode: PoolEpisode) -> ListedEpisode:
    keys = len(episode.arrays["activity"])
    windows = int(episode.arrays["seen"].any(-1).sum())
    return ListedEpisode(
        episode.name, episode.instruction, episode.fps, episode.length, keys, windows, episode.identity
    )


def _bytes_of(name: str, key_count: int) -> int:
    dtype, shape = ARRAYS[name]
    return key_count * int(np.prod(shape)) * np.dtype(dtype).itemsize


def _checked(folder: Path, name: str, key_count: int) -> Path:
    path = folder / f"{name}.bin"
    if not path.is_file() or path.stat().st_size < _bytes_of(name, key_count):
        raise SieveError(f"{path} is missing or truncated. Copy the pool again, or index the corpus into a new folder.")
    return path
