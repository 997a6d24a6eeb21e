"""What lies beside the episodes: the licence, stored camera statistics, and files of other tools."""

import json
import re
from collections.abc import Iterable
from typing import Any

import numpy as np

from lerobot_sieve.errors import SieveError, abridged
from lerobot_sieve.progress import say
from lerobot_sieve.sources.dataset import Dataset
from lerobot_sieve.sources.lerobot import episode_tables

Stats = dict[str, np.ndarray]
MOMENTS = ("min", "max", "mean", "std", "count")
MAX_SIDE_FILE_BYTES = 64 * 2**20
REWRITTEN = re.compile(
    r"(data|videos|images|meta/episodes|meta/sieve)/.*|README\.md|report\.html"
    r"|meta/(info\.json|stats\.json|modality\.json|tasks\.(jsonl|parquet)|episodes(_stats)?\.jsonl)"
)
# Statistics, caches and pickles describe the old rows, and recordings could show dropped episodes.
STALE_NAME = re.compile(
    r"stats|episode|cache|steps|\.(pkl|pickle|pt|np[yz]|h5|hdf5|mp4|avi|mkv|webm|gif|png|jpe?g|wav|mcap|bag|zip|tar|gz)$",
    re.IGNORECASE,
)
STALE_CONTENT = re.compile(rb"episode[_ -]?(index|id|\d)|frame_index", re.IGNORECASE)
PRIVATE_CONTENT = re.compile(
    rb"hf_[A-Za-z0-9]{30}|(?<![\w.:/-])/(home|Users|root|mnt|media|tmp|data|scratch|work\w*)/|\b[A-Z]:\\"
)


def carried_files(dataset: Dataset) -> dict[str, bytes]:
    """Files that stay true of a subset. The others are named."""
    store, carried, stale = dataset.store, {}, []
    in_use = {episode.data_file for episode in dataset.episodes}
    in_use |= {video.file for episode in dataset.episodes for video in episode.videos.values()}
    for name in sorted(store.names - in_use if dataset.info else ()):
        if REWRITTEN.fullmatch(name):
            continue
        is_stale = STALE_NAME.search(name) or store.path(name).stat().st_size > MAX_SIDE_FILE_BYTES
        if (
            is_stale
            or STALE_CONTENT.search(content := store.path(name).read_bytes())
            or PRIVATE_CONTENT.search(content)
        ):
            stale.append(name)
        else:
            carried[name] = content
    if stale:
        say(
            f"Not copied, because they describe the source's episodes or hold local paths or tokens: {abridged(stale)}."
        )
    if dataset.modality:
        carried["meta/modality.json"] = json.dumps(_modality_of_present_cameras(dataset), indent=4).encode()
    return carried


def stored_camera_stats(dataset: Dataset, cameras: Iterable[str]) -> dict[tuple[int, str], Stats]:
    """By episode and camera. Those that are absent or malformed are left for the writer to measure."""
    store, keys, found = dataset.store, list(cameras), {}
    records: list[dict[str, Any]] = []
    try:
        if keys and dataset.data_template and dataset.info:
            names = ["episode_index", *(f"stats/{key}/{moment}" for key in keys for moment in MOMENTS)]
            for row in (row for file in episode_tables(store) for row in store.table(file, names).to_pylist()):
                stored = {key: {moment: row.get(f"stats/{key}/{moment}") for moment in MOMENTS} for key in keys}
                records.append({"episode_index": row["episode_index"], "stats": stored})
        elif keys and "meta/episodes_stats.jsonl" in store.names:
            records = store.json_lines("meta/episodes_stats.jsonl")
    except SieveError:
        return {}
    wanted = {episode.index for episode in dataset.episodes}
    for record in (record for record in records if record.get("episode_index") in wanted):
        for key in keys:
            try:
                stats = {moment: np.array(record["stats"][key][moment], float) for moment in MOMENTS}
            except (KeyError, TypeError, ValueError):
                continue
            channels = min(dataset.features[key]["shape"][0], dataset.features[key]["shape"][-1])
            is_shaped = all(stats[m].shape == ((1,) if m == "count" else (channels, 1, 1)) for m in MOMENTS)
            if is_shaped and all(np.isfinite(value).all() for value in stats.values()) and stats["count"][0] > 0:
                found[record["episode_index"], key] = stats | {"count": stats["count"].astype(np.int64)}
    return found


def _modality_of_present_cameras(dataset: Dataset) -> dict[str, object]:
    cameras = dataset.modality.get("video")
    if not isinstance(cameras, dict):
        return dataset.modality
    present = {
        name: entry
        for name, entry in cameras.items()
        if isinstance(entry, dict) and (entry.get("original_key") or f"observation.images.{name}") in dataset.features
    }
    return dataset.modality | {"video": present}
