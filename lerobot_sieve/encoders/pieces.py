"""Encode episodes a few segments at a time, so that memory does not grow with an episode's length.

An episode is cut into pieces, and pieces are gathered into batches. Their results come back in any order.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np

from lerobot_sieve.support.cache import Cache
from lerobot_sieve.video.footage import Footage

Array = TypeVar("Array")
Member = TypeVar("Member", bound="Request | Batch[Any]")


@dataclass(frozen=True)
class Piece:
    """Consecutive segments of one episode, few enough to decode at once."""

    episode: int
    first_segment: int
    segments: int


@dataclass(frozen=True)
class Request:
    piece: Piece
    footage: Footage  # The frames of those segments.

    @property
    def segments(self) -> int:
        return self.piece.segments


@dataclass(frozen=True)
class Batch(Generic[Array]):
    """What has become of some requests. Each piece is in one of the two."""

    arrays: dict[Piece, Array]  # Its clips once it is decoded, and its features once it is encoded.
    failures: dict[Piece, str]  # Why it does not decode.

    @property
    def segments(self) -> int:
        return sum(piece.segments for piece in self.arrays)

    @staticmethod
    def joined(batches: "list[Batch[Array]]") -> "Batch[Array]":
        return Batch(
            arrays={piece: array for batch in batches for piece, array in batch.arrays.items()},
            failures={piece: problem for batch in batches for piece, problem in batch.failures.items()},
        )


def gathered(members: Iterable[Member], segments: int) -> Iterator[list[Member]]:
    """Each list but the last has at least this many segments."""
    waiting: list[Member] = []
    for member in members:
        waiting.append(member)
        if sum(one.segments for one in waiting) >= segments:
            yield waiting
            waiting = []
    if waiting:
        yield waiting


class Assembler:
    """Caches each episode's features as soon as all its pieces have come, so an interrupted run loses little."""

    def __init__(self, cache: Cache, keys: dict[int, bytes], segment_counts: dict[int, int]) -> None:
        """`keys`, `segment_counts` and `failures` are by episode index."""
        self.failures: dict[int, str] = {}
        self._cache = cache
        self._keys = keys
        self._segment_counts = segment_counts
        self._waiting: dict[int, dict[int, np.ndarray]] = defaultdict(dict)  # By episode, then by first segment.

    def store(self, batches: Iterable[Batch[np.ndarray]]) -> Iterator[int]:
        """Yields once for each segment that has been dealt with, for a progress bar."""
        for batch in batches:
            self._add(batch)
            for piece in (*batch.arrays, *batch.failures):
                yield from range(piece.segments)

    def _add(self, batch: Batch[np.ndarray]) -> None:
        finished = {}
        for piece, features in batch.arrays.items():
            parts = self._waiting[piece.episode]
            parts[piece.first_segment] = features
            if sum(map(len, parts.values())) == self._segment_counts[piece.episode]:
                finished[self._keys[piece.episode]] = b"".join(parts[first].tobytes() for first in sorted(parts))
                del self._waiting[piece.episode]
        self._cache.update(finished.items())
        for piece, problem in batch.failures.items():
            self.failures.setdefault(piece.episode, problem)
