"""A few tiny pictures of each episode, by which to tell whether two look alike."""

from collections.abc import Mapping

import numpy as np

from lerobot_sieve.dataset.episodes import Dataset
from lerobot_sieve.support.cache import Cache, digest
from lerobot_sieve.support.errors import SieveError
from lerobot_sieve.support.threads import thread_map
from lerobot_sieve.video.footage import Footage
from lerobot_sieve.video.pictures import squeezed

SIDE = 16  # In pixels.


def thumbnails(dataset: Dataset, camera: str, rows_of: Mapping[int, np.ndarray], cache: Cache) -> list[np.ndarray]:
    """For each episode, (rows, SIDE * SIDE * 3) in uint8. It has no rows if the video does not decode."""
    footages = list(dataset.footage(camera, rows_of))
    keys = [digest("thumbnails", SIDE, footage.address()) for footage in footages]
    stored = {key: cache.get(key) for key in keys}
    missing = {key: footage for key, footage in zip(keys, footages, strict=True) if stored[key] is None}
    made = dict(zip(missing, thread_map(_pixels, missing.values()), strict=True))
    cache.update(made.items())
    return [np.frombuffer(stored[key] or made.get(key, b""), np.uint8).reshape(-1, SIDE * SIDE * 3) for key in keys]


def _pixels(footage: Footage) -> bytes:
    try:
        return b"".join(picture.tobytes() for picture in squeezed(footage.frames(), SIDE, SIDE))
    except SieveError:
        return b""
