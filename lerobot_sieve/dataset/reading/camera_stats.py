"""The statistics that a source stores of each episode's cameras."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from lerobot_sieve.dataset.episodes import Dataset, EpisodeId
from lerobot_sieve.dataset.features import Feature, camera_keys
from lerobot_sieve.dataset.paths import episode_tables
from lerobot_sieve.dataset.stores.folder import Store
from lerobot_sieve.support.errors import SieveError

Stats = dict[str, np.ndarray]
MOMENTS = ("min", "max", "mean", "std", "count")
QUANTILES = {"q01": 0.01, "q10": 0.1, "q50": 0.5, "q90": 0.9, "q99": 0.99}
ROUNDING = 1e-4  # Stored statistics were often summed in float32.


@dataclass(frozen=True)
class _Entry:
    episode: object
    camera: str
    stored: object  # As read, so it may be anything.


def stored_camera_stats(dataset: Dataset) -> dict[tuple[EpisodeId, str], Stats]:
    """By episode and camera. What is absent or cannot be true is left for the writer to measure."""
    cameras = camera_keys(dataset.features)
    if not cameras or not dataset.info:
        return {}
    ids: dict[object, EpisodeId] = {episode.index: episode.id for episode in dataset.episodes}
    entries = _v3_entries if dataset.data_template else _v2_entries
    found = {}
    try:
        for entry in entries(dataset.store, cameras):
            stats = entry.episode in ids and _believable(entry.stored, dataset.features[entry.camera])
            if stats:
                found[ids[entry.episode], entry.camera] = stats
    except SieveError:
        return {}
    return found


def _v3_entries(store: Store, cameras: list[str]) -> Iterator[_Entry]:
    names = (*MOMENTS, *QUANTILES)
    columns = [f"stats/{camera}/{name}" for camera, name in product(cameras, names)]
    for file in episode_tables(store):
        rows = store.table(file, ["episode_index", *columns]).to_pylist()
        for row, camera in product(rows, cameras):
            yield _Entry(row["episode_index"], camera, {name: row.get(f"stats/{camera}/{name}") for name in names})


def _v2_entries(store: Store, cameras: list[str]) -> Iterator[_Entry]:
    if "meta/episodes_stats.jsonl" not in store.names:
        return
    for line, camera in product(store.json_lines("meta/episodes_stats.jsonl"), cameras):
        if isinstance(line.get("stats"), dict):
            yield _Entry(line.get("episode_index"), camera, line["stats"].get(camera))


def _believable(stored: Any, feature: Feature) -> Stats | None:
    """The moments, and the quantiles too if they are there."""
    shape = (feature.channel_count, 1, 1)
    stats = _finite_arrays(stored, ("min", "max", "mean", "std"), shape)
    count = _finite_arrays(stored, ("count",), (1,))
    if not stats or not count or count["count"][0] < 1:
        return None
    low = stats["min"] - ROUNDING
    high = stats["max"] + ROUNDING
    is_on_scale = feature.is_depth_map or (stats["min"].min() >= 0 and stats["max"].max() <= 1 + ROUNDING)
    has_spread = ((stats["std"] > 0) | (stats["min"] == stats["max"])).all() and (2 * stats["std"] <= high - low).all()
    if not (is_on_scale and has_spread and _lies_within(stats["mean"], low, high)):
        return None
    quantiles = _finite_arrays(stored, tuple(QUANTILES), shape)
    in_order = np.stack([low, *quantiles.values(), high])
    if (np.diff(in_order, axis=0) >= 0).all():
        stats |= quantiles
    return stats | {"count": count["count"].astype(np.int64)}


def _finite_arrays(stored: Any, names: tuple[str, ...], shape: tuple[int, ...]) -> Stats:
    """All of them, or none."""
    try:
        values = np.array([stored[name] for name in names], float)
    except (KeyError, TypeError, ValueError):
        return {}
    if values.shape[1:] != shape or not np.isfinite(values).all():
        return {}
    return dict(zip(names, values, strict=True))


def _lies_within(values: np.ndarray, low: np.ndarray, high: np.ndarray) -> bool:
    return bool(((low <= values) & (values <= high)).all())
