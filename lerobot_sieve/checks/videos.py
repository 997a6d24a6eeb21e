"""Check that each video holds its episodes' frames and no others, each where the reader will look for it."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from lerobot_sieve.checks.listing import Listing
from lerobot_sieve.checks.rows import TOLERANCE_SECONDS
from lerobot_sieve.errors import SieveError
from lerobot_sieve.progress import track
from lerobot_sieve.threads import thread_map
from lerobot_sieve.video.files import frame_times, probe


def video_problems(listing: Listing) -> Iterator[str]:
    files = [(key, name, episodes) for key in listing.video_keys for name, episodes in listing.by_file(key).items()]
    yield from filter(
        None, track(thread_map(lambda file: _problem(listing, *file), files), "Checking videos", len(files))
    )


def _problem(listing: Listing, key: str, name: str, episodes: list[dict[str, Any]]) -> str | None:
    try:
        path = listing.store.path(name)
        facts, shown = probe(path), frame_times(path)
    except SieveError as error:
        return f"{error}."
    shape, fps = listing.info["features"][key]["shape"], listing.info["fps"]
    if [facts.height, facts.width] not in (shape[:2], shape[1:]):
        return f"{name} is {facts.width}x{facts.height}, but {key} is declared as {shape}."
    starts = [episode[f"videos/{key}/from_timestamp"] if listing.is_v3 else 0.0 for episode in episodes]
    rows = [(np.arange(episode["length"]) / fps).astype(np.float32).astype(float) for episode in episodes]
    asked = np.sort(np.concatenate([start + times for start, times in zip(starts, rows, strict=True)]))
    if len(shown) != len(asked):
        return f"{name} has {len(shown)} frames, but its episodes have {len(asked)} rows."
    off = np.flatnonzero(np.abs(shown.astype(np.float32) - asked.astype(np.float32)) >= TOLERANCE_SECONDS)
    if len(off):
        return (
            f"{name}: frame {off[0]} is shown at {shown[off[0]]:.4f} s, but will be asked for at {asked[off[0]]:.4f} s."
        )
    for episode, start in zip(episodes, starts, strict=True) if listing.is_v3 else ():
        if abs((episode[f"videos/{key}/to_timestamp"] - start) * fps - episode["length"]) > 0.5:
            return f"{name}: the time range of episode {episode['episode_index']} does not fit its length."
    return None
