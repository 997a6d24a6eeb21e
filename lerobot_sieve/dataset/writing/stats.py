"""Exact statistics of the rows written. NaN, placeholders and filler are not counted."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from lerobot_sieve.dataset.columns import nulls_as_nan
from lerobot_sieve.dataset.reading.camera_stats import QUANTILES, Stats
from lerobot_sieve.support.padding import padded

ORDER_STATISTICS = np.array([0, 1, *QUANTILES.values()])[:, None]
SUMMARY_NAMES = ("min", "max", *QUANTILES, "mean", "std")
VALUES_PER_PASS = 2**25  # 256 MB as float64, which bounds the memory that sorting takes.
VALUES_PER_BATCH = 2**16  # Of episodes that are summarised at once. It changes only the speed.


@dataclass(frozen=True)
class FinishedStats:
    of_dataset: Stats
    of_episodes: Stats  # Stacked along a first axis.


def summarise(values: np.ndarray) -> np.ndarray:
    """(rows, width) to (SUMMARY_NAMES, width). A value that is never finite gives NaN."""
    ordered = np.array(values.T, float, order="C")
    ordered[np.isinf(ordered)] = np.nan
    ordered.sort()  # NaN goes last.
    is_counted = ~np.isnan(ordered)
    counts = is_counted.sum(1)

    places = ORDER_STATISTICS * np.maximum(counts - 1, 0)
    each_column = np.arange(len(ordered))
    below = ordered[each_column, places.astype(int)]
    above = ordered[each_column, np.ceil(places).astype(int)]
    order_statistics = below + (above - below) * (places % 1)

    divisor = np.where(counts, counts, np.nan)
    mean = ordered.sum(1, where=is_counted) / divisor
    variance = np.square(ordered - mean[:, None]).sum(1, where=is_counted) / divisor
    return np.vstack([order_statistics, mean, np.sqrt(variance)])


def _summaries_of_each(vectors: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """(episodes, SUMMARY_NAMES, width), from the vectors of all episodes and the number that each has."""
    width = vectors.shape[1]
    summaries = np.empty((len(counts), len(SUMMARY_NAMES), width))
    for batch in padded(np.cumsum(counts) - counts, counts, frames_per_batch=VALUES_PER_BATCH // width):
        values = np.where(batch.is_real[..., None], vectors[batch.rows], np.nan)  # (episodes, rows, width)
        side_by_side = values.swapaxes(0, 1).reshape(values.shape[1], -1)
        summaries[batch.places] = summarise(side_by_side).reshape(len(SUMMARY_NAMES), -1, width).swapaxes(0, 1)
    return summaries


class ColumnStats:
    """For each value of a vector. Of a matrix, all but the last axis are pooled, as lerobot does.

    Quantiles need every row, so the rows wait on disk rather than in memory.
    """

    def __init__(self, folder: Path, first_placeholder: int | None) -> None:
        self._spool = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
        self._first_placeholder = first_placeholder
        self._vector_counts: list[int] = []
        self._lengths: list[int] = []

    def add(self, values: np.ndarray, is_human: bool) -> None:
        self._width = values.shape[-1] if values.ndim > 1 else 1
        self._dtype = np.result_type(values.dtype, np.float32)  # The smallest that is exact and has a NaN.
        vectors = nulls_as_nan(values).reshape(-1, self._width).astype(self._dtype)
        if is_human and self._first_placeholder is not None:
            vectors[:, self._first_placeholder :] = np.nan
        self._spool.write(vectors.tobytes())
        self._vector_counts.append(len(vectors))
        self._lengths.append(len(values))

    def finish(self) -> FinishedStats:
        with self._spool:
            self._spool.flush()
            vectors = np.memmap(self._spool, self._dtype, "r").reshape(-1, self._width)
            step = max(1, VALUES_PER_PASS // len(vectors))
            passes = [summarise(vectors[:, at : at + step]) for at in range(0, self._width, step)]
            each = _summaries_of_each(vectors, np.array(self._vector_counts))
            del vectors  # Windows cannot remove a file that is still mapped.
        whole = np.nan_to_num(np.hstack(passes))
        # Readers of v2.1 pool the episodes' statistics. Filling gaps with the dataset's leaves that unchanged.
        each = np.where(np.isnan(each), whole, each)
        total = {name: whole[at] for at, name in enumerate(SUMMARY_NAMES)}
        stacked = {name: each[:, at] for at, name in enumerate(SUMMARY_NAMES)}
        lengths = np.array(self._lengths)
        return FinishedStats(total | {"count": lengths.sum(keepdims=True)}, stacked | {"count": lengths[:, None]})
