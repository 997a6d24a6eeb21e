"""Find the key under which each episode's features are cached.

The key is a digest of the video's content, so features survive when a dataset is moved or repacked. Finding it means
reading the video. So the cache also maps the video's address, which costs no read, to its key.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from lerobot_sieve.dataset.episodes import Dataset
from lerobot_sieve.support.cache import Cache, digest
from lerobot_sieve.support.errors import SieveError
from lerobot_sieve.support.progress import track
from lerobot_sieve.support.threads import thread_map
from lerobot_sieve.video.footage import Footage


@dataclass(frozen=True)
class FeatureKeys:
    """Each episode is in one of the two, by its index."""

    found: dict[int, bytes]
    failures: dict[int, str]  # Why its video cannot be read.


@dataclass(frozen=True)
class _Reading:
    """The outcome of reading one episode's video. It has a problem only if it has no key."""

    key: bytes | None = None
    problem: str = ""


def feature_keys(
    dataset: Dataset, camera: str, rows_of: dict[int, np.ndarray], salt: bytes, cache: Cache
) -> FeatureKeys:
    """`rows_of` has the frames to describe, in the dataset's order, and `salt` all else that features depend on."""
    found = {}
    new_addresses = {}
    footages = track(dataset.footage(camera, rows_of), "Looking up features", len(rows_of))
    for index, footage in zip(rows_of, footages, strict=True):
        address = digest("address", salt, footage.address())
        key = cache.get(address)
        if key:
            found[index] = key
        else:
            new_addresses[index] = address

    failures = {}
    unread = {index: rows_of[index] for index in new_addresses}
    readings = thread_map(partial(_read_key, salt), dataset.footage(camera, unread))
    for index, reading in zip(unread, track(readings, "Reading video", len(unread)), strict=True):
        if reading.key is None:
            failures[index] = reading.problem
        else:
            found[index] = reading.key
    cache.update((address, found[index]) for index, address in new_addresses.items() if index in found)
    return FeatureKeys(found=found, failures=failures)


def _read_key(salt: bytes, footage: Footage) -> _Reading:
    try:
        return _Reading(key=digest(salt, footage.content()))
    except SieveError as error:
        return _Reading(problem=str(error))
