"""Step 2 of SIEVE: describe each segment by a video encoder's view of 8 evenly spaced frames."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol, runtime_checkable

import numpy as np

from lerobot_sieve import engines
from lerobot_sieve.cache import Cache, digest
from lerobot_sieve.encoders.models import Model
from lerobot_sieve.errors import SieveError
from lerobot_sieve.progress import track
from lerobot_sieve.sources.dataset import Dataset
from lerobot_sieve.threads import thread_map
from lerobot_sieve.video.footage import Footage
from lerobot_sieve.video.pictures import centre_crop, shrunk_like_torchvision, to_arrays

FRAMES_PER_SEGMENT, PATCH = 8, 16
RESIZE_OVER_CROP = 256 / 224  # As V-JEPA's own processor has it.
SEGMENTS_PER_ITEM = 16
FEATURES_VERSION = 1


@runtime_checkable
class Encoder(Protocol):
    """Give it a `cache_key` string, changed whenever its output would, to have its features cached."""

    def encode(self, clips: np.ndarray) -> np.ndarray:
        """(segments, 8, side, side, 3) RGB in uint8, to (segments, any width)."""


@dataclass(frozen=True)
class Request:
    """One episode. Features are stored under `content`, and `address` is a shortcut to that key."""

    episode: int
    segments: int
    footage: Footage
    address: bytes
    content: bytes = b""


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

    def load(self, item: list[Request]) -> list[tuple[Request, np.ndarray | SieveError]]:
        return [(request, self._clips(request)) for request in item]

    def compute(self, loaded: list[tuple[Request, np.ndarray | SieveError]]) -> list[tuple[int, bytes, bytes | str]]:
        """Each episode's features in half precision, or what is wrong with its video."""
        results: list[tuple[int, bytes, bytes | str]] = []
        whole = [(request, clips) for request, clips in loaded if isinstance(clips, np.ndarray)]
        if whole:
            batch = np.concatenate([clips for _, clips in whole])
            vectors = np.asarray(self.loaded_encoder.encode(batch), np.float32)
            if vectors.ndim != 2 or len(vectors) != len(batch) or not np.isfinite(vectors).all():
                raise SieveError(
                    f"The encoder must give one finite vector a clip, but gave {vectors.shape} for {len(batch)}."
                )
            parts = np.split(
                vectors.astype(self.stored_type), np.cumsum([request.segments for request, _ in whole])[:-1]
            )
            results += [
                (request.episode, request.content, part.tobytes())
                for (request, _), part in zip(whole, parts, strict=True)
            ]
        return results + [(r.episode, r.content, str(error)) for r, error in loaded if isinstance(error, SieveError)]

    @property
    def stored_type(self) -> type[np.floating]:
        return np.float16 if isinstance(self.encoder, Model) else np.float32

    def _clips(self, request: Request) -> np.ndarray | SieveError:
        short_side = int(self.side * RESIZE_OVER_CROP)
        try:
            pictures = np.stack([shrunk_like_torchvision(p, short_side) for p in to_arrays(request.footage.frames())])
        except SieveError as error:
            return error
        shortfall = [(0, max(0, self.side - size)) for size in pictures.shape[1:3]]
        pictures = np.pad(pictures, [(0, 0), *shortfall, (0, 0)]) if min(pictures.shape[1:3]) < self.side else pictures
        return centre_crop(pictures, self.side, self.side).reshape(-1, FRAMES_PER_SEGMENT, self.side, self.side, 3)


class SegmentFeatures(Sequence[np.ndarray]):
    """Each episode's (segments, width) features, read from the cache when asked for."""

    def __init__(self, cache: Cache, keys: list[bytes], counts: list[int], dtype: type[np.floating]) -> None:
        self.cache, self.keys, self.counts, self.dtype = cache, keys, counts, dtype

    def __len__(self) -> int:
        return len(self.keys)

    def __getitem__(self, at: int) -> np.ndarray:  # type: ignore[override]
        return np.frombuffer(self.cache[self.keys[at]], self.dtype).reshape(self.counts[at], -1)


def segment_frames(cuts: np.ndarray, length: int, count: int = FRAMES_PER_SEGMENT) -> np.ndarray:
    """(segments, count) rows, from each segment's first to its last."""
    first, last = np.append(0, cuts)[:, None], np.append(cuts, length)[:, None] - 1
    return np.rint(first + (last - first) * (np.arange(count) / (count - 1))).astype(np.int64)


def input_side(dataset: Dataset, camera: str, image_size: int) -> int:
    short_side = sorted(dataset.features[camera]["shape"])[1]
    return max(PATCH, min(image_size, short_side) // PATCH * PATCH)


def describe_footage(
    dataset: Dataset, camera: str, cuts: dict[int, np.ndarray], job: EncodingJob, cache: Cache, engine: str
) -> tuple[SegmentFeatures, dict[int, str]]:
    """The features of the episodes whose frames decode, and what is wrong with the others."""
    encoder = job.encoder
    identity = encoder.revision if isinstance(encoder, Model) else getattr(encoder, "cache_key", None)
    salt = digest(FEATURES_VERSION, identity, job.side)
    rows = {episode.index: segment_frames(cuts[episode.index], episode.length).ravel() for episode in dataset.episodes}
    keys: dict[int, bytes] = {}
    broken: dict[int, str] = {}

    def unseen() -> Iterator[Request]:
        for index, footage in zip(rows, dataset.footage(camera, rows), strict=True):
            request = Request(index, len(cuts[index]) + 1, footage, digest("address", salt, footage.address()))
            if content := cache.get(request.address):
                keys[index] = content
            else:
                yield request

    def identified(request: Request) -> tuple[int, bytes, bytes | SieveError]:
        try:
            return request.episode, request.address, digest(salt, request.footage.content())
        except SieveError as error:
            return request.episode, request.address, error

    shortcuts = {}
    for index, address, content in track(thread_map(identified, unseen()), "Reading video", len(rows)):
        if isinstance(content, SieveError):
            broken[index] = str(content)
        else:
            keys[index] = shortcuts[address] = content
    cache.update(shortcuts.items())

    first_with_key = {key: index for index, key in reversed(keys.items())}
    missing = {
        index: rows[index]
        for index in rows
        if first_with_key.get(keys.get(index, b"")) == index and keys[index] not in cache
    }
    requests = (
        Request(index, len(cuts[index]) + 1, footage, b"", keys[index])
        for index, footage in zip(missing, dataset.footage(camera, missing), strict=True)
    )
    failures = {}

    def stored() -> Iterator[object]:
        for results in engines.run(job, _in_items(requests), engine):
            cache.update((key, value) for _, key, value in results if isinstance(value, bytes))
            failures.update({key: value for _, key, value in results if isinstance(value, str)})
            yield from results

    for _ in track(stored(), "Describing episodes", len(missing)) if missing else ():
        pass
    broken |= {index: failures[key] for index, key in keys.items() if key in failures}
    whole = [index for index in rows if index not in broken]
    return SegmentFeatures(cache, [keys[i] for i in whole], [len(cuts[i]) + 1 for i in whole], job.stored_type), broken


def _in_items(requests: Iterable[Request]) -> Iterator[list[Request]]:
    item: list[Request] = []
    for request in requests:
        item.append(request)
        if sum(request.segments for request in item) >= SEGMENTS_PER_ITEM:
            yield item
            item = []
    if item:
        yield item
