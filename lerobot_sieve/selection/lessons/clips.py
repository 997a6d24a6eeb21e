"""Clips of excerpts, within a bound on their size."""

from collections import defaultdict
from pathlib import Path

import numpy as np

from lerobot_sieve.report.strips import strips
from lerobot_sieve.selection.describing import Description
from lerobot_sieve.selection.lessons.gap import Excerpt

CLIP_FRAMES = 8  # As in lessons.js.


def clips_of(
    excerpts: list[Excerpt], description: Description, height: int, max_bytes: int, cache_dir: Path | None
) -> dict[Excerpt, str]:
    """A data URL for each excerpt that can be shown. Where they take more than `max_bytes`, the last are left out."""
    camera = description.readable_camera
    if camera is None or not excerpts:
        return {}
    dataset = description.dataset
    wanted_rows: dict[int, list[int]] = defaultdict(list)
    for excerpt in excerpts:
        wanted_rows[excerpt.episode] += _rows(excerpt)
    rows_at = {at: np.unique(wanted_rows[at]) for at in sorted(wanted_rows)}
    rows_by_index = {dataset.episodes[at].index: rows for at, rows in rows_at.items()}
    footage_at = dict(zip(rows_at, dataset.footage(camera, rows_by_index), strict=True))

    footages = []
    for excerpt in excerpts:
        places = np.searchsorted(rows_at[excerpt.episode], _rows(excerpt))
        footages.append(footage_at[excerpt.episode].at(places))

    clips = {}
    room = max_bytes
    for excerpt, clip in zip(excerpts, strips(footages, height, cache_dir), strict=True):
        if clip is not None and len(clip) <= room:
            clips[excerpt] = clip
            room -= len(clip)
    return clips


def _rows(excerpt: Excerpt) -> list[int]:
    return np.linspace(excerpt.frames[0], excerpt.frames[-1], CLIP_FRAMES).round().astype(int).tolist()
