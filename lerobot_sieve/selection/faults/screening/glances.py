"""Glance through a camera twice a second, and keep three numbers from each picture."""

from dataclasses import dataclass

import numpy as np

from lerobot_sieve.dataset.episodes import Dataset
from lerobot_sieve.support.cache import Cache, digest
from lerobot_sieve.support.progress import track
from lerobot_sieve.video.footage import Footage
from lerobot_sieve.video.measuring import measured
from lerobot_sieve.video.pictures import to_arrays

GLANCES_VERSION = 1  # Raise it whenever the same frames would give other numbers.
STEP_SECONDS = 0.5
SHORT_SIDE = 128  # In pixels.
BLOCK = 4  # In pixels.
CHANGE_BLOCK = 8  # Compression changes the mean of so large a block of a frozen picture by under 2.
BRIGHT_QUANTILE = 0.99


@dataclass(frozen=True, kw_only=True)
class Glances:
    """Of one episode. Each is (glances,)."""

    rows: np.ndarray
    brightness: np.ndarray  # Of the brightest parts, from 0 to 255.
    change: np.ndarray  # Of the block that changed most since the glance before.
    sharpness: np.ndarray  # The contrast between neighbouring pixels, over that between neighbouring blocks.

    @property
    def fingerprint(self) -> bytes:
        return digest(self.brightness.tobytes(), self.change.tobytes(), self.sharpness.tobytes())

    def within(self, stretch: range) -> "Glances":
        """Its rows count from the stretch's start."""
        kept = slice(*self.rows.searchsorted([stretch.start, stretch.stop]))
        return Glances(
            rows=self.rows[kept] - stretch.start,
            brightness=self.brightness[kept],
            change=self.change[kept],
            sharpness=self.sharpness[kept],
        )


def glance_through(dataset: Dataset, camera: str, cache: Cache, engine: str) -> tuple[list[Glances], dict[int, str]]:
    """The glances of the episodes whose frames decode, and by index what is wrong with the others."""
    step = 2 * max(1, round(STEP_SECONDS * dataset.fps / 2))  # lerobot's keyframes are its even frames.
    rows_of = {episode.index: np.arange(0, episode.length, step) for episode in dataset.episodes}
    footages = track(dataset.footage(camera, rows_of), f"Checking {camera}", len(rows_of))
    glances = []
    problems = {}
    outcomes = measured(footages, _numbers, GLANCES_VERSION, cache, engine)
    for index, outcome in zip(rows_of, outcomes, strict=True):
        if isinstance(outcome, bytes):
            glances.append(_from_bytes(outcome, rows_of[index]))
        else:
            problems[index] = str(outcome)
    return glances, problems


def _from_bytes(numbers: bytes, rows: np.ndarray) -> Glances:
    brightness, change, sharpness = np.frombuffer(numbers, np.float32).reshape(-1, 3).T
    return Glances(rows=rows, brightness=brightness, change=change, sharpness=sharpness)


def _numbers(footage: Footage) -> bytes:
    numbers = []
    earlier_blocks = None
    for picture in to_arrays(footage.frames(SHORT_SIDE), SHORT_SIDE):
        colours = picture.astype(np.float32)
        blocks = _block_means(colours, BLOCK)
        large_blocks = _block_means(blocks, CHANGE_BLOCK // BLOCK)
        change = 0 if earlier_blocks is None else np.abs(large_blocks - earlier_blocks).max()
        sharpness = _contrast(colours) / (_contrast(blocks) + 1)
        numbers.append([np.quantile(blocks.max(axis=-1), BRIGHT_QUANTILE), change, sharpness])
        earlier_blocks = large_blocks
    return np.array(numbers, np.float32).tobytes()


def _block_means(colours: np.ndarray, side: int) -> np.ndarray:
    height, width, _ = colours.shape
    padded = np.pad(colours, [(0, -height % side), (0, -width % side), (0, 0)])
    by_rows = padded.reshape(-1, side, *padded.shape[1:]).sum(axis=1)
    return by_rows.reshape(len(by_rows), -1, side, 3).sum(axis=2) / side**2


def _contrast(colours: np.ndarray) -> float:
    """The root mean square of the second differences, down and across, in the green channel."""
    green = colours[..., 1]
    squares = sum(np.square(np.diff(green, 2, axis=axis)).sum() for axis in (0, 1))
    return float(np.sqrt(squares / green.size))
