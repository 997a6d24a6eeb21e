"""Tiny pictures of chosen frames. They tell whether two episodes look alike, and by default describe segments."""

from collections.abc import Iterator, Mapping

import numpy as np

from lerobot_sieve.dataset.episodes import Dataset
from lerobot_sieve.encoders.segments import SegmentFeatures, segment_frames
from lerobot_sieve.support.cache import Cache
from lerobot_sieve.support.progress import track
from lerobot_sieve.video.footage import Footage
from lerobot_sieve.video.measuring import measure_into, measured
from lerobot_sieve.video.pictures import squeezed

SIDE = 16  # In pixels.
VALUES = SIDE * SIDE * 3
IS_OF_COLOUR = np.tile(np.eye(3, dtype=np.float32), SIDE * SIDE)  # (3, VALUES)
SALT = ("thumbnails", SIDE)
THUMBNAILS_PER_SEGMENT = 3  # Those of its start, middle and end, as the paper takes a model's features.


def thumbnails(
    dataset: Dataset, camera: str, rows_of: Mapping[int, np.ndarray], cache: Cache, engine: str = "local"
) -> Iterator[np.ndarray]:
    """For each episode, (rows, VALUES) in uint8. It has no rows if the video does not decode."""
    for outcome in measured(dataset.footage(camera, rows_of), _pixels, SALT, cache, engine):
        pixels = outcome if isinstance(outcome, bytes) else b""
        yield np.frombuffer(pixels, np.uint8).reshape(-1, VALUES)


def without_lighting(pictures: np.ndarray) -> np.ndarray:
    """(pictures, VALUES). Each colour is divided by its mean, so that a dimmer or warmer light is no other scene."""
    values = pictures.astype(np.float32)
    # Both products only add or repeat values. Along an axis of three, NumPy's own ways are several times as slow.
    means = values @ IS_OF_COLOUR.T / SIDE**2
    return values / ((1 + means) @ IS_OF_COLOUR)


class ThumbnailFeatures(SegmentFeatures):
    def __getitem__(self, at: int) -> np.ndarray:  # type: ignore[override]
        pictures = super().__getitem__(at).reshape(-1, VALUES)
        return without_lighting(pictures).reshape(self.counts[at], -1)


def described_rows(dataset: Dataset, cuts: Mapping[int, np.ndarray]) -> dict[int, np.ndarray]:
    """By index, the rows whose thumbnails describe each episode. They run from its first to its last."""
    rows_of = {}
    for episode in dataset.episodes:
        rows_of[episode.index] = segment_frames(cuts[episode.index], episode.length, THUMBNAILS_PER_SEGMENT).ravel()
    return rows_of


def describe_by_thumbnails(
    dataset: Dataset, camera: str, cuts: Mapping[int, np.ndarray], cache: Cache, engine: str
) -> tuple[SegmentFeatures, dict[int, str]]:
    """The features of the episodes whose frames decode, and what is wrong with the others, by episode index."""
    rows_of = described_rows(dataset, cuts)
    footages = track(dataset.footage(camera, rows_of), "Describing episodes", len(rows_of))
    stored = measure_into(cache, footages, _pixels, SALT, engine)
    keys = dict(zip(rows_of, stored.keys, strict=True))
    broken = {index: str(stored.errors[key]) for index, key in keys.items() if key in stored.errors}
    whole = [index for index in keys if index not in broken]
    counts = [len(cuts[index]) + 1 for index in whole]
    return ThumbnailFeatures(cache, [keys[index] for index in whole], counts, np.uint8), broken


def _pixels(footage: Footage) -> bytes:
    return b"".join(picture.tobytes() for picture in squeezed(footage.frames(), SIDE, SIDE))
