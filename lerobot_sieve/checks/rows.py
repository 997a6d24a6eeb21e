"""Check the rows against the metadata, and the statistics against the rows."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from lerobot_sieve.checks.listing import Listing
from lerobot_sieve.errors import SieveError, abridged
from lerobot_sieve.mix_columns import MASKS
from lerobot_sieve.sources import columns
from lerobot_sieve.sources.dataset import RAGGED

TOLERANCE_SECONDS = 1e-4


def row_problems(listing: Listing) -> Iterator[str]:
    features = {key: feature for key, feature in listing.info["features"].items() if feature["dtype"] != "video"}
    files, first_row = listing.by_file(), 0
    if list(files) != sorted(files):
        yield "The data files, sorted by name, are not in episode order."
    for name, episodes in files.items():
        try:
            table = listing.store.table(name)
        except SieveError as error:
            yield f"{error}."
        else:
            problems = list(_column_problems(table, features)) or _numbering_problems(
                listing, table, episodes, first_row
            )
            yield from (f"{name}: {problem}" for problem in problems)
        first_row += sum(episode["length"] for episode in episodes)


def _column_problems(table: pa.Table, features: dict[str, Any]) -> Iterator[str]:
    if undeclared := set(table.column_names) - features.keys():
        yield f"{abridged(sorted(undeclared))} is not declared in meta/info.json."
    for key in dict.fromkeys([*features, *columns.STANDARD_COLUMNS]):
        if key not in table.column_names:
            yield f"the column {key} is missing."
        elif key in features and columns.is_numeric(table[key].type) and features[key]["shape"] != RAGGED:
            values = columns.to_numpy(table[key])
            if values is None or list(values.shape[1:]) != (
                [] if features[key]["shape"] == [1] else features[key]["shape"]
            ):
                yield f"{key} does not have its declared shape {features[key]['shape']}."


def _numbering_problems(
    listing: Listing, table: pa.Table, episodes: list[dict[str, Any]], first_row: int
) -> Iterator[str]:
    lengths = [episode["length"] for episode in episodes]
    if len(table) != sum(lengths):
        yield f"{len(table)} rows, where its episodes have {sum(lengths)}."
        return
    frames = np.concatenate([np.arange(length) for length in lengths])
    expected = {
        "index": first_row + np.arange(len(table)),
        "episode_index": np.repeat([episode["episode_index"] for episode in episodes], lengths),
        "frame_index": frames,
        "timestamp": (frames / listing.info["fps"]).astype(np.float32),
    }
    for key, values in expected.items():
        wrong = np.flatnonzero(~(np.abs(table[key].to_numpy() - values) < TOLERANCE_SECONDS))
        if len(wrong):
            yield f"{key} is {table[key][wrong[0]]} in row {wrong[0]}, where it should be {values[wrong[0]]}."
    for episode, tasks in zip(episodes, np.split(table["task_index"].to_numpy(), np.cumsum(lengths)[:-1]), strict=True):
        if not all(
            0 <= index < len(listing.tasks) and listing.tasks[index]["task"] in episode["tasks"] for index in set(tasks)
        ):
            yield f"episode {episode['episode_index']} has a task_index that is not one of its listed tasks."


def stats_problems(listing: Listing) -> Iterator[str]:
    """Run once the rows are known to be whole."""
    if "meta/stats.json" not in listing.store.names:
        yield from ["meta/stats.json is missing."] if listing.is_v3 else []
        return
    stats, files = listing.store.json("meta/stats.json"), listing.by_file()
    for key, feature in listing.info["features"].items():
        if not feature["dtype"].startswith(("float", "int")) or feature["shape"] == RAGGED or key.startswith("sieve."):
            continue
        if key not in stats:
            yield from [f"meta/stats.json lacks {key}."] if key.startswith(("action", "observation")) else []
            continue
        if len(feature["shape"]) > 1 and list(np.shape(stats[key].get("mean"))) != feature["shape"]:
            continue  # lerobot pools all but the last axis of a matrix.
        mask = MASKS.get(key, "")
        count, total, low, high = np.array([[0], [0], [np.inf], [-np.inf]])
        for table in (listing.store.table(name, [key, mask]) for name in files):
            values = np.array(columns.to_numpy(table[key]), float).reshape(len(table), -1)
            is_real = np.isfinite(values) & (
                np.array(columns.to_numpy(table[mask]), bool) if mask in table.column_names else True
            )
            count, total = count + is_real.sum(0), total + values.sum(0, where=is_real)
            low = np.minimum(low, values.min(0, initial=np.inf, where=is_real))
            high = np.maximum(high, values.max(0, initial=-np.inf, where=is_real))
        for name, true in {"min": low, "max": high, "mean": total / np.maximum(count, 1)}.items():
            stated = np.ravel(stats[key].get(name, np.nan)).astype(float)
            slack = 1e-3 * (np.abs(high - low) + 1e-3 * np.abs(true)) + 1e-7
            if stated.shape != np.shape(true) or not ((np.abs(stated - true) <= slack) | (count == 0)).all():
                yield f"meta/stats.json: the {name} of {key} is not that of the rows."
