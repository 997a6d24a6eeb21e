"""Frames side by side in one JPEG. Every browser shows that, which is not so of the videos' own codecs."""

import base64
import io
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from lerobot_sieve.support.cache import Cache
from lerobot_sieve.video.footage import Footage
from lerobot_sieve.video.measuring import Outcome, measured
from lerobot_sieve.video.pictures import fitted

JPEG_QUALITY = 65  # Below Pillow's 75, since a page holds every picture. It was not tuned.


def strips(footages: Iterable[Footage | None], height: int, cache_dir: Path | None) -> list[str | None]:
    """A data URL for each, with frames of 4 by 3; or None where there is nothing to show."""
    listed = list(footages)
    present = (footage for footage in listed if footage is not None)
    cache = Cache(cache_dir, "pictures")
    jpegs = measured(present, lambda footage: _jpeg(footage, height), (height, JPEG_QUALITY), cache)
    return [None if footage is None else _data_url(next(jpegs)) for footage in listed]


def _data_url(jpeg: Outcome) -> str | None:
    if not isinstance(jpeg, bytes):
        return None
    return "data:image/jpeg;base64," + base64.b64encode(jpeg).decode()


def _jpeg(footage: Footage, height: int) -> bytes:
    from PIL import Image

    width = height * 4 // 3
    pictures = list(fitted(footage.frames(height), height, width))
    file = io.BytesIO()
    Image.fromarray(np.hstack(pictures)).save(file, "JPEG", quality=JPEG_QUALITY)
    return file.getvalue()
