"""Frames side by side in one JPEG. Every browser shows that, which is not so of the videos' own codecs."""

import base64
import io
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from lerobot_sieve.support.cache import Cache, digest
from lerobot_sieve.support.errors import SieveError
from lerobot_sieve.support.threads import thread_map
from lerobot_sieve.video.footage import Footage
from lerobot_sieve.video.pictures import fitted

JPEG_QUALITY = 65  # Below Pillow's 75, since a page holds every picture. It was not tuned.


def strips(footages: Iterable[Footage | None], height: int, cache_dir: Path | None) -> list[str | None]:
    """A data URL for each, with frames of 4 by 3; or None where there is nothing to show."""
    cache = Cache(cache_dir, "pictures")
    keys: list[bytes | None] = []
    missing = {}
    for footage in footages:
        if footage is None:
            keys.append(None)
            continue
        key = digest(footage.address(), height, JPEG_QUALITY)
        keys.append(key)
        if key not in cache:
            missing[key] = footage

    jpegs = thread_map(lambda footage: _jpeg(footage, height), missing.values())
    cache.update((key, jpeg) for key, jpeg in zip(missing, jpegs, strict=True) if jpeg)
    return [_data_url(cache, key) for key in keys]


def _data_url(cache: Cache, key: bytes | None) -> str | None:
    jpeg = key and cache.get(key)
    if not jpeg:
        return None
    return "data:image/jpeg;base64," + base64.b64encode(jpeg).decode()


def _jpeg(footage: Footage, height: int) -> bytes | None:
    """None if the frames do not decode."""
    from PIL import Image

    width = height * 4 // 3
    try:
        pictures = list(fitted(footage.frames(height), height, width))
    except SieveError:
        return None
    file = io.BytesIO()
    Image.fromarray(np.hstack(pictures)).save(file, "JPEG", quality=JPEG_QUALITY)
    return file.getvalue()
