"""A few tiny pictures of each episode, by which to tell whether two look alike."""

from collections.abc import Mapping

import numpy as np

from lerobot_sieve.dataset.episodes import Dataset
from lerobot_sieve.support.cache import Cache
from lerobot_sieve.video.footage import Footage
from lerobot_sieve.video.measuring import measured
from lerobot_sieve.video.pictures import squeezed

SIDE = 16  # In pixels.


def thumbnails(dataset: Dataset, camera: str, rows_of: Mapping[int, np.ndarray], cache: Cache) -> list[np.ndarray]:
    """For each episode, (rows, SIDE * SIDE * 3) in uint8. It has no rows if the video does not decode."""
    outcomes = measured(dataset.footage(camera, rows_of), _pixels, ("thumbnails", SIDE), cache)
    stored = [outcome if isinstance(outcome, bytes) else b"" for outcome in outcomes]
    return [np.frombuffer(pixels, np.uint8).reshape(-1, SIDE * SIDE * 3) for pixels in stored]


def _pixels(footage: Footage) -> bytes:
    return b"".join(picture.tobytes() for picture in squeezed(footage.frames(), SIDE, SIDE))
