"""Hands in motion, human or robot, in one form: a Corpus holds a Recording for each episode."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np

from lerobot_sieve.dataset.recipes import Provenance
from lerobot_sieve.video.footage import Footage

SIDES = ("left", "right")
FINGERS = ("thumb", "index", "middle", "ring", "little")

# The points of a hand, in order.
WRIST = 0
INDEX_KNUCKLE = 1
OUTER_KNUCKLE = 2  # Of the finger farthest from the thumb.
TIPS = slice(3, 8)  # One for each of FINGERS.
POINT_COUNT = 8

# Metres from the wrist to between the two knuckles. It is a round figure that only sets the unit of a hand's size.
# Seven real EgoDex episodes have 0.078 to 0.086.
STANDARD_PALM = 0.09


@dataclass(frozen=True)
class Landmarks:
    """Where the hands and the body are, in the source's own world."""

    points: np.ndarray  # (frames, 2 sides, POINT_COUNT, 3) in metres, with NaN for what is absent.
    body: np.ndarray  # (frames or 1, 4, 4): between the shoulders, with x forward, y left and z up.
    is_seen: np.ndarray | bool = True  # (frames, 2 sides)


@dataclass(frozen=True)
class Recording:
    """The hands of one episode."""

    name: str
    instruction: str
    fps: float
    landmarks: Landmarks


@dataclass(frozen=True)
class LeftOut:
    """An episode that cannot be used. A corpus can be vast, so one of these does not stop a run."""

    name: str
    reason: str


@dataclass(frozen=True, slots=True)
class Identity:
    """What tells one episode from another of the same name. Either part is empty if it is unknown."""

    stamp: str = ""  # See Corpus.stamp.
    fingerprint: str = ""  # See Corpus.fingerprints.

    def has_stamp(self, stamp: str) -> bool:
        return bool(stamp) and stamp == self.stamp


class Corpus(Protocol):
    """Episodes of hands in motion, each known by a name."""

    @property
    def folders(self) -> list[Path]:
        """The local folders that it is read from, which nothing may be written into."""

    def provenance(self) -> Provenance:
        """What a recipe records of it."""

    def names(self) -> list[str]:
        """Of all episodes, whole or not."""

    def stamp(self, name: str) -> str:
        """Reads no file, and changes whenever the episode can have. Empty if only the content can tell."""

    def fingerprints(self, recorded: Mapping[str, str]) -> dict[str, str]:
        """A hash of each episode's hands, instruction and video, the same in every copy. Unreadable ones have none.

        `recorded` names them, each with the fingerprint that this one is to be compared with, or an empty one.
        """

    def has_video(self, name: str) -> bool:
        """Whether its pictures are listed. They may still fail to decode."""

    def read(self, names: Iterable[str]) -> Iterator[Recording | LeftOut]:
        """One result for each name, though not always in their order."""

    def footage(self, rows_of: Mapping[str, np.ndarray]) -> Iterator[tuple[str, Footage | LeftOut]]:
        """Each name with the frames of its given rows, though not always in their order."""


def absent_points(frame_count: int) -> np.ndarray:
    """Landmarks.points with neither hand, to be filled in."""
    return np.full((frame_count, len(SIDES), POINT_COUNT, 3), np.nan)
