"""Hands in motion, human or robot, in one form."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from lerobot_sieve.video.footage import Footage

SIDES = ("left", "right")
FINGERS = ("thumb", "index", "middle", "ring", "little")
# A hand's points: the wrist, the knuckle of the index finger and that of the outermost finger, then the five tips.
WRIST, INDEX_KNUCKLE, OUTER_KNUCKLE, TIPS = 0, 1, 2, slice(3, 8)
POINT_COUNT = 8
STANDARD_PALM = 0.09  # Metres from the wrist to between those knuckles.


@dataclass(frozen=True)
class Landmarks:
    points: np.ndarray  # (frames, 2 sides, POINT_COUNT, 3) in metres, with NaN for what is absent.
    body: np.ndarray  # (frames or 1, 4, 4): between the shoulders, with x forward, y left and z up.
    is_seen: np.ndarray | bool = True  # (frames, 2 sides)


@dataclass(frozen=True)
class Recording:
    name: str
    instruction: str
    fps: float
    landmarks: Landmarks


@dataclass(frozen=True)
class LeftOut:
    name: str
    reason: str


@dataclass(frozen=True, slots=True)
class Identity:
    """What tells one episode from another of the same name. Either part is empty if it is unknown."""

    stamp: str = ""
    fingerprint: str = ""

    def has_stamp(self, stamp: str) -> bool:
        return bool(stamp) and stamp == self.stamp


class Corpus(Protocol):
    @property
    def folders(self) -> list[Path]: ...

    def provenance(self) -> dict[str, Any]: ...

    def names(self) -> list[str]:
        """Of all episodes, whole or not."""

    def stamp(self, name: str) -> str:
        """Reads no file, and changes whenever the episode can have. Empty if only the content can tell."""

    def fingerprints(self, names: Sequence[str]) -> dict[str, str]:
        """A hash of each episode's hands, instruction and video, the same in every copy. Unreadable ones have none."""

    def has_video(self, name: str) -> bool: ...

    def read(self, names: Iterable[str]) -> Iterator[Recording | LeftOut]: ...

    def footage(self, rows_of: Mapping[str, np.ndarray]) -> Iterator[tuple[str, Footage | LeftOut]]: ...


def unit(vectors: np.ndarray) -> np.ndarray:
    with np.errstate(invalid="ignore", divide="ignore"):
        return vectors / np.sqrt(np.einsum("...i,...i", vectors, vectors))[..., None]


def cross(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """np.cross spends most of a short episode's time on its own bookkeeping."""
    return a[..., [1, 2, 0]] * b[..., [2, 0, 1]] - a[..., [2, 0, 1]] * b[..., [1, 2, 0]]


def body_frame(origin: np.ndarray, left: np.ndarray, up: np.ndarray) -> np.ndarray:
    """From (frames, 3) each. `up` need only be roughly so."""
    forward, left = unit(cross(left, up)), unit(left)
    frames = np.zeros((len(origin), 4, 4), origin.dtype)
    frames[:, :3], frames[:, 3, 3] = np.stack([forward, left, cross(forward, left), origin], axis=-1), 1
    return frames
