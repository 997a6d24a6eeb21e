"""The statistics that a source stores of each episode's cameras."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from lerobot_sieve.dataset.episodes import Dataset
from lerobot_sieve.dataset.features import Feature, camera_keys
from lerobot_sieve.dataset.reading.lerobot import episode_tables
from lerobot_sieve.support.errors import SieveError

Stats = dict[str, np.ndarray]
MOMENTS = ("min", "max", "mean", "std", "count")
QUANTILES = {"q01": 0.01, "q10": 0.1, "q50": 0.5, "q90": 0.9, "q99": 0.99}
ROUNDING = 1e-4


def stored_camera_stats(dataset: Dataset) -> dict[tuple[int, str], Stats]:
    """By episode and camera. What is absent or cannot be true is left for the writer to measure."""
    cameras = camera_keys(dataset.features)
    wanted = {episode.index for episode in dataset.episodes}
    found = {}
    try:
        for index, camera, stored in _stored(dataset, cameras) if cameras else ():
            if index in wanted and (stats := _believable(stored, dataset.features[camera])):
                found[index, camera] = stats
    except SieveError:
        return {}
    return found


def _stored(dataset: Dataset, cameras: list[str]) -> Iterator[tuple[Any, str, Any]]:
    store = dataset.store
    names = (*MOMENTS, *QUANTILES)
    if dataset.data_template and dataset.info:
        columns = ["episode_index", *(f"stats/{camera}/{name}" for camera in cameras for name in names)]
        for file in episode_tables(store):
            for row in store.table(file, columns).to_pylist():
                for camera in cameras:
                    yield row["episode_index"], camera, {name: row.get(f"stats/{camera}/{name}") for name in names}
    elif "meta/episodes_stats.jsonl" in store.names:
        for record in store.json_lines("meta/episodes_stats.jsonl"):
            by_column = record.get("stats")
            for camera in cameras if isinstance(by_column, dict) else ():
                yield record.get("episode_index"), camera, record["stats"].get(camera)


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
