"""Step 2 of SIEVE: describe each segment by a video encoder's view of its clip, which is 8 evenly spaced frames."""

from collections.abc import Iterator, Sequence

import numpy as np

from lerobot_sieve.dataset.episodes import Dataset
from lerobot_sieve.encoders.feature_keys import feature_keys
from lerobot_sieve.encoders.job import FRAMES_PER_SEGMENT, EncodingJob
from lerobot_sieve.encoders.pieces import Assembler, Piece, Request, gathered
from lerobot_sieve.support import engines
from lerobot_sieve.support.cache import Cache
from lerobot_sieve.support.progress import track

PATCH = 16  # Pixels. V-JEPA 2's input is a whole number of these.
# An engine's item is one batch of requests. This is 25 MB of pictures at 256 px, and an item has under twice as many.
SEGMENTS_PER_ITEM = 16


class SegmentFeatures(Sequence[np.ndarray]):
    """Each episode's (segments, width) features, read from the cache when asked for."""

    def __init__(self, cache: Cache, keys: list[bytes], counts: list[int], dtype: type[np.number]) -> None:
        self.cache = cache
        self.keys = keys
        self.counts = counts  # Of each episode's segments.
        self.dtype = dtype

    def __len__(self) -> int:
        return len(self.keys)

    def __getitem__(self, at: int) -> np.ndarray:  # type: ignore[override]
        stored = self.cache[self.keys[at]]
        return np.frombuffer(stored, self.dtype).reshape(self.counts[at], -1)


def segment_frames(cuts: np.ndarray, length: int, count: int = FRAMES_PER_SEGMENT) -> np.ndarray:
    """(segments, count) rows, from each segment's first to its last."""
    first = np.append(0, cuts)[:, None]
    last = np.append(cuts, length)[:, None] - 1
    progress = np.arange(count) / (count - 1)
    return np.rint(first + (last - first) * progress).astype(np.int64)


def input_side(dataset: Dataset, camera: str, image_size: int) -> int:
    """The most whole patches that fit both `image_size` and the camera's pictures."""
    _channels, short_side, *_ = sorted(dataset.features[camera].shape)
    patches = min(image_size, short_side) // PATCH
    return max(1, patches) * PATCH


def describe_footage(
    dataset: Dataset, camera: str, cuts: dict[int, np.ndarray], job: EncodingJob, cache: Cache, engine: str
) -> tuple[SegmentFeatures, dict[int, str]]:
    """The features of the episodes whose frames decode, and what is wrong with the others, by episode index."""
    rows_of = {}
    for episode in dataset.episodes:
        rows_of[episode.index] = segment_frames(cuts[episode.index], episode.length).ravel()
    segment_counts = {index: len(cuts[index]) + 1 for index in rows_of}
    keys = feature_keys(dataset, camera, rows_of, job.salt, cache)

    # Episodes with the same frames share their features, so only the first of them is encoded.
    first_with_key: dict[bytes, int] = {}
    for index in rows_of:
        if index in keys.found:
            first_with_key.setdefault(keys.found[index], index)
    missing = {index: rows_of[index] for key, index in first_with_key.items() if key not in cache}

    assembler = Assembler(cache, keys.found, segment_counts)
    if missing:
        items = gathered(_requests(dataset, camera, missing), SEGMENTS_PER_ITEM)
        stored_segments = assembler.store(engines.run(job, items, engine))
        for _ in track(stored_segments, "Describing segments", sum(segment_counts[index] for index in missing)):
            pass

    broken = dict(keys.failures)
    for index, key in keys.found.items():
        if first_with_key[key] in assembler.failures:
            broken[index] = assembler.failures[first_with_key[key]]
    whole = [index for index in rows_of if index not in broken]
    features = SegmentFeatures(
        cache=cache,
        keys=[keys.found[index] for index in whole],
        counts=[segment_counts[index] for index in whole],
        dtype=job.stored_type,
    )
    return features, broken


def _requests(dataset: Dataset, camera: str, rows_of: dict[int, np.ndarray]) -> Iterator[Request]:
    """Cut each episode into pieces."""
    for index, footage in zip(rows_of, dataset.footage(camera, rows_of), strict=True):
        segment_count = len(rows_of[index]) // FRAMES_PER_SEGMENT
        for first in range(0, segment_count, SEGMENTS_PER_ITEM):
            end = min(first + SEGMENTS_PER_ITEM, segment_count)
            piece = Piece(episode=index, first_segment=first, segments=end - first)
            positions = np.arange(first * FRAMES_PER_SEGMENT, end * FRAMES_PER_SEGMENT)
            yield Request(piece=piece, footage=footage.at(positions))
