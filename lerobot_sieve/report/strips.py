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

QUALITY = 65


def strips(footages: Iterable[Footage | None], height: int, cache_dir: Path | None) -> list[str | None]:
    """A data address for each, with frames of 4 by 3; or None where there is nothing to show."""
    cache, listed = Cache(cache_dir, "pictures"), list(footages)
    keys = [digest(footage.address(), height, QUALITY) if footage else b"" for footage in listed]
    new = {key: footage for key, footage in zip(keys, listed, strict=True) if footage and key not in cache}
    drawn = thread_map(lambda footage: _jpeg(footage, height), new.values())
    cache.update((key, jpeg) for key, jpeg in zip(new, drawn, strict=True) if jpeg)
    return [
        "data:image/jpeg;base64," + base64.b64encode(jpeg).decode() if (jpeg := cache.get(key)) else None
        for key in keys
    ]


def _jpeg(footage: Footage, height: int) -> bytes | None:
    from PIL import Image

    file = io.BytesIO()
    try:
        Image.fromarray(np.hstack(list(fitted(footage.frames(height), height, height * 4 // 3)))).save(
            file, "JPEG", quality=QUALITY
        )
    except SieveError:
        return None
    return file.getvalue()
