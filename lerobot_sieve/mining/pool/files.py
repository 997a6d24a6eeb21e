"""A pool on disk: flat arrays that only grow, and a list of episodes that says how much of them counts.

Each batch is appended to the arrays first and listed afterwards, so a killed run leaves only a tail that the next
one cuts off.
"""

import json
import os
from dataclasses import dataclass
from math import prod
from pathlib import Path

import numpy as np

from lerobot_sieve.mining.pool.episode import PoolEpisode
from lerobot_sieve.mining.pool.listing import ListedEpisode, batch_files, listed_episodes, write_batch
from lerobot_sieve.mining.pool.pool import Pool
from lerobot_sieve.mining.sketches import SKETCH_WIDTH
from lerobot_sieve.mining.windows import CHANNELS, KEY_STRIDE, HandFrames
from lerobot_sieve.support.errors import SieveError

LOCATION_FILE = "location.json"


@dataclass(frozen=True)
class ArrayFile:
    name: str
    dtype: type[np.generic]
    shape: tuple[int, ...]  # Of what it holds for one key.

    def path(self, folder: Path) -> Path:
        return folder / f"{self.name}.bin"

    def mapped(self, folder: Path, key_count: int) -> np.ndarray:
        self._refuse_short(folder, key_count)
        return np.asarray(np.memmap(self.path(folder), self.dtype, "r", shape=(key_count, *self.shape)))

    def cut_to(self, folder: Path, key_count: int) -> None:
        self.path(folder).touch()
        self._refuse_short(folder, key_count)
        os.truncate(self.path(folder), self._size(key_count))

    def _size(self, key_count: int) -> int:
        return key_count * prod(self.shape) * np.dtype(self.dtype).itemsize

    def _refuse_short(self, folder: Path, key_count: int) -> None:
        path = self.path(folder)
        if not path.is_file() or path.stat().st_size < self._size(key_count):
            remedy = "Copy the pool again, or index the corpus into a new folder."
            raise SieveError(f"{path} is missing or truncated. {remedy}")


ARRAY_FILES = (
    ArrayFile("frames.left", np.int16, (KEY_STRIDE, CHANNELS)),
    ArrayFile("frames.right", np.int16, (KEY_STRIDE, CHANNELS)),
    ArrayFile("seen", np.bool_, (KEY_STRIDE, 2)),
    ArrayFile("activity", np.uint8, (2,)),
    ArrayFile("sketches.left", np.int8, (SKETCH_WIDTH,)),
    ArrayFile("sketches.right", np.int8, (SKETCH_WIDTH,)),
)


class PoolWriter:
    """Appends to a pool, new or not. Making one cuts off whatever a killed run left unlisted."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        (folder / "episodes").mkdir(exist_ok=True)
        self._batch_count = len(batch_files(folder))
        key_count = sum(episode.keys for episode in listed_episodes(folder))
        for array in ARRAY_FILES:
            array.cut_to(folder, key_count)

    def append(self, episodes: list[PoolEpisode]) -> None:
        for array in ARRAY_FILES:
            with array.path(self._folder).open("ab") as file:
                file.writelines(episode.arrays[array.name].tobytes() for episode in episodes)
        batch_file = self._folder / f"episodes/{self._batch_count:08d}.parquet"
        write_batch(batch_file, [_listed(episode) for episode in episodes])
        self._batch_count += 1


def read_pool(folder: Path) -> Pool:
    """The arrays are mapped into memory, and not read."""
    listed = listed_episodes(folder)
    if not listed:
        raise SieveError(f"{folder} holds no episodes. Run `lerobot-sieve index` to the end first.")
    first_keys = np.cumsum([0, *(episode.keys for episode in listed)])
    key_count = int(first_keys[-1])
    arrays = {array.name: array.mapped(folder, key_count) for array in ARRAY_FILES}
    left = arrays["frames.left"].reshape(-1, CHANNELS)
    right = arrays["frames.right"].reshape(-1, CHANNELS)
    return Pool(
        frames=HandFrames((left, right)),
        is_seen=arrays["seen"].reshape(-1, 2),
        activity=arrays["activity"],
        sketches=(arrays["sketches.left"], arrays["sketches.right"]),
        first_keys=first_keys,
        names=[episode.name for episode in listed],
        instructions=[episode.instruction for episode in listed],
        fps=np.array([episode.fps for episode in listed]),
        lengths=np.array([episode.length for episode in listed]),
        window_counts=np.array([episode.windows for episode in listed]),
        is_current=_is_current(listed),
        identities=[episode.identity for episode in listed],
    )


def write_location(folder: Path, human_folders: list[Path]) -> None:
    """Note where the human data lies on this machine. Unlike the recipe, this is never published."""
    root = str(human_folders[0]) if human_folders else None
    (folder / LOCATION_FILE).write_text(json.dumps({"root": root}))


def read_location(folder: Path) -> Path | None:
    file = folder / LOCATION_FILE
    if not file.is_file():
        return None
    root = json.loads(file.read_bytes())["root"]
    return Path(root) if root else None


def _listed(episode: PoolEpisode) -> ListedEpisode:
    is_any_hand_seen = episode.arrays["seen"].any(-1)
    return ListedEpisode(
        name=episode.name,
        instruction=episode.instruction,
        fps=episode.fps,
        length=episode.length,
        keys=len(episode.arrays["activity"]),
        windows=int(is_any_hand_seen.sum()),
        identity=episode.identity,
    )


def _is_current(listed: list[ListedEpisode]) -> np.ndarray:
    """Format 1 marks nothing as removed: it lists the name again."""
    latest = {episode.name: position for position, episode in enumerate(listed)}
    is_current = np.zeros(len(listed), bool)
    for position in latest.values():
        is_current[position] = not listed[position].is_removed
    return is_current
