"""Step 2 of SIEVE: describe each segment by a video encoder's view of 8 evenly spaced frames."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Protocol, runtime_checkable

import numpy as np

from lerobot_sieve.dataset.episodes import Dataset
from lerobot_sieve.encoders.models import Model
from lerobot_sieve.support import engines
from lerobot_sieve.support.cache import Cache, digest
from lerobot_sieve.support.errors import SieveError
from lerobot_sieve.support.progress import track
from lerobot_sieve.support.threads import thread_map
from lerobot_sieve.video.footage import Footage
from lerobot_sieve.video.pictures import centre_crop, shrunk_like_torchvision, to_arrays

FRAMES_PER_SEGMENT = 8
PATCH = 16
RESIZE_OVER_CROP = 256 / 224  # As V-JEPA's own processor has it.
SEGMENTS_PER_ITEM = 16  # 25 MB of pictures at 256 px. An item holds fewer than twice as many.
FEATURES_VERSION = 1


@runtime_checkable
class Encoder(Protocol):
    """Give it a `cache_key` string, changed whenever its output would, to have its features cached."""

    def encode(self, clips: np.ndarray) -> np.ndarray:
        """(segments, 8, side, side, 3) RGB in uint8, to (segments, any width)."""


@dataclass(frozen=True)
class Piece:
    """Consecutive segments of one episode, few enough to decode at once."""

    episode: int
    first_segment: int
    segments: int


@dataclass(frozen=True)
class Request:
    piece: Piece
    footage: Footage


@dataclass(frozen=True)
class Batch:
    """An array for each piece of an item that decodes, and what is wrong with each of the others."""

    arrays: dict[Piece, np.ndarray] = field(default_factory=dict)
    failures: dict[Piece, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Identities:
    """By episode: the cache key of its features, or why its video cannot be read."""

    keys: dict[int, bytes] = field(default_factory=dict)
    failures: dict[int, str] = field(default_factory=dict)


@dataclass(frozen=True)
class EncodingJob:
    encoder: Model | Encoder
    side: int
    device: str | None
    uses_gpu: bool = True

    @cached_property
    def loaded_encoder(self) -> Encoder:
        if not isinstance(self.encoder, Model):
            return self.encoder
        from lerobot_sieve.encoders.vjepa import VJepa

        return VJepa(self.encoder.folder(), self.device)

    @property
    def stored_type(self) -> type[np.floating]:
        return np.float16 if isinstance(self.encoder, Model) else np.float32

    @property
    def salt(self) -> bytes:
        """All that features depend on, other than the frames."""
        if isinstance(self.encoder, Model):
            return digest(FEATURES_VERSION, self.encoder.revision, self.side)
        return digest(FEATURES_VERSION, getattr(self.encoder, "cache_key", None), self.side)

    def load(self, item: list[Request]) -> Batch:
        """Each piece's clips, as (segments, 8, side, side, 3)."""
        clips = Batch()
        for request in item:
            try:
                clips.arrays[request.piece] = self._clips(request.footage)
            except SieveError as error:
                clips.failures[request.piece] = str(error)
        return clips

    def compute(self, loaded: Batch) -> Batch:
        """Each piece's features, as (segments, width)."""
        if not loaded.arrays:
            return loaded
        clips = np.concatenate(list(loaded.arrays.values()))
        vectors = np.asarray(self.loaded_encoder.encode(clips), np.float32)
        if vectors.ndim != 2 or len(vectors) != len(clips) or not np.isfinite(vectors).all():
            raise SieveError(
                f"The encoder must give one finite vector a clip, but gave {vectors.shape} for {len(clips)}."
            )
        ends = np.cumsum([piece.segments for piece in loaded.arrays])
        parts = np.split(vectors.astype(self.stored_type), ends[:-1])
        return Batch(dict(zip(loaded.arrays, parts, strict=True)), loaded.failures)

    def _clips(self, footage: Footage) -> np.ndarray:
        short_side = int(self.side * RESIZE_OVER_CROP)
        shrunk = (shrunk_like_torchvision(picture, short_side) for picture in to_arrays(footage.frames()))
        squares = np.stack([_square(picture, self.side) for picture in shrunk])
        return squares.reshape(-1, FRAMES_PER_SEGMENT, self.side, self.side, 3)


class SegmentFeatures(Sequence[np.ndarray]):
    """Each episode's (segments, width) features, read from the cache when asked for."""

    def __init__(self, cache: Cache, keys: list[bytes], counts: list[int], dtype: type[np.floating]) -> None:
        self.cache = cache
        self.keys = keys
        self.counts = counts
        self.dtype = dtype

    def __len__(self) -> int:
        return len(self.keys)

    def __getitem__(self, at: int) -> np.ndarray:  # type: ignore[override]
        return np.frombuffer(self.cache[self.keys[at]], self.dtype).reshape(self.counts[at], -1)


def segment_frames(cuts: np.ndarray, length: int, count: int = FRAMES_PER_SEGMENT) -> np.ndarray:
    """(segments, count) rows, from each segment's first to its last."""
    first = np.append(0, cuts)[:, None]
    last = np.append(cuts, length)[:, None] - 1
    return np.rint(first + (last - first) * (np.arange(count) / (count - 1))).astype(np.int64)


def input_side(dataset: Dataset, camera: str, image_size: int) -> int:
    short_side = sorted(dataset.features[camera].shape)[1]
    return max(PATCH, min(image_size, short_side) // PATCH * PATCH)


def describe_footage(
    dataset: Dataset, camera: str, cuts: dict[int, np.ndarray], job: EncodingJob, cache: Cache, engine: str
) -> tuple[SegmentFeatures, dict[int, str]]:
    """The features of the episodes whose frames decode, and what is wrong with the others."""
    rows = {episode.index: segment_frames(cuts[episode.index], episode.length).ravel() for episode in dataset.episodes}
    counts = {index: len(cuts[index]) + 1 for index in rows}
    identities = _identify(dataset, camera, rows, job.salt, cache)
    keys = identities.keys

    # Episodes with the same frames share their features, so only the first of them is encoded.
    first_with_key: dict[bytes, int] = {}
    for index in rows:
        if index in keys:
            first_with_key.setdefault(keys[index], index)
    missing = {index: rows[index] for key, index in first_with_key.items() if key not in cache}

    undecodable: dict[int, str] = {}
    if missing:
        missing_counts = {index: counts[index] for index in missing}
        requests = _requests(dataset.footage(camera, missing), missing_counts)
        batches = engines.run(job, _in_items(requests), engine)
        undecodable = _store(batches, missing_counts, keys, cache)

    broken = dict(identities.failures)
    for index, key in keys.items():
        if first_with_key[key] in undecodable:
            broken[index] = undecodable[first_with_key[key]]
    whole = [index for index in rows if index not in broken]
    features = SegmentFeatures(cache, [keys[i] for i in whole], [counts[i] for i in whole], job.stored_type)
    return features, broken


def _identify(dataset: Dataset, camera: str, rows: dict[int, np.ndarray], salt: bytes, cache: Cache) -> Identities:
    """Features are stored under a digest of the video's content. Its address is a shortcut to that, once seen."""
    identities = Identities()
    new_addresses: dict[int, bytes] = {}
    footages = track(dataset.footage(camera, rows), "Looking up features", len(rows))
    for index, footage in zip(rows, footages, strict=True):
        address = digest("address", salt, footage.address())
        if key := cache.get(address):
            identities.keys[index] = key
        else:
            new_addresses[index] = address

    def read(episode: tuple[int, Footage]) -> Identities:
        index, footage = episode
        try:
            return Identities(keys={index: digest(salt, footage.content())})
        except SieveError as error:
            return Identities(failures={index: str(error)})

    unseen = {index: rows[index] for index in new_addresses}
    episodes = zip(unseen, dataset.footage(camera, unseen), strict=True)
    for found in track(thread_map(read, episodes), "Reading video", len(unseen)):
        identities.keys.update(found.keys)
        identities.failures.update(found.failures)
    cache.update((new_addresses[index], key) for index, key in identities.keys.items() if index in new_addresses)
    return identities


def _requests(footages: Iterable[Footage], counts: dict[int, int]) -> Iterator[Request]:
    """Cut each episode into pieces, so that memory does not grow with its length."""
    for (index, count), footage in zip(counts.items(), footages, strict=True):
        for first in range(0, count, SEGMENTS_PER_ITEM):
            end = min(first + SEGMENTS_PER_ITEM, count)
            positions = np.arange(first * FRAMES_PER_SEGMENT, end * FRAMES_PER_SEGMENT)
            yield Request(Piece(index, first, end - first), footage.at(positions))


def _in_items(requests: Iterable[Request]) -> Iterator[list[Request]]:
    item: list[Request] = []
    for request in requests:
        item.append(request)
        if sum(request.piece.segments for request in item) >= SEGMENTS_PER_ITEM:
            yield item
            item = []
    if item:
        yield item


def _store(batches: Iterable[Batch], counts: dict[int, int], keys: dict[int, bytes], cache: Cache) -> dict[int, str]:
    """Cache each episode's features once all its pieces have come, in any order. Returns the episodes that failed."""
    waiting: dict[int, dict[int, np.ndarray]] = defaultdict(dict)  # By episode, then by first segment.
    failures: dict[int, str] = {}

    def stored_segments() -> Iterator[int]:
        for batch in batches:
            finished = {}
            for piece, vectors in batch.arrays.items():
                parts = waiting[piece.episode]
                parts[piece.first_segment] = vectors
                if sum(map(len, parts.values())) == counts[piece.episode]:
                    finished[keys[piece.episode]] = b"".join(parts[first].tobytes() for first in sorted(parts))
                    del waiting[piece.episode]
            cache.update(finished.items())
            for piece, problem in batch.failures.items():
                failures.setdefault(piece.episode, problem)
            for piece in (*batch.arrays, *batch.failures):
                yield from range(piece.segments)

    for _ in track(stored_segments(), "Describing segments", sum(counts.values())):
        pass
    return failures


def _square(picture: np.ndarray, side: int) -> np.ndarray:
    """The centre of a picture. One that is too small is first padded with black, below and to the right."""
    height, width, _ = picture.shape
    if min(height, width) < side:
        picture = np.pad(picture, [(0, max(0, side - height)), (0, max(0, side - width)), (0, 0)])
    return centre_crop(picture, side, side)
