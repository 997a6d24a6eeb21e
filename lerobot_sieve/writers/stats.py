"""Exact statistics of the rows written. NaN, placeholders and filler are not counted."""

import tempfile
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from lerobot_sieve.sources.side_files import MOMENTS, Stats

QUANTILES = {"q01": 0.01, "q10": 0.1, "q50": 0.5, "q90": 0.9, "q99": 0.99}
ORDER_STATISTICS = np.array([0, 1, *QUANTILES.values()])[:, None]
SUMMARY_NAMES = ("min", "max", *QUANTILES, "mean", "std")
VALUES_PER_PASS = 2**25
MEASURED_SIDE = 96


def summarise(values: np.ndarray) -> np.ndarray:
    """(rows, width) to (SUMMARY_NAMES, width). A value that is never finite gives NaN."""
    ordered = np.array(values.T, float, order="C")
    is_counted = np.isfinite(ordered)
    counts = is_counted.sum(1)
    ordered[~is_counted] = np.nan
    ordered.sort()
    position = ORDER_STATISTICS * np.maximum(counts - 1, 0)
    columns = np.arange(len(ordered))
    below, above = ordered[columns, position.astype(int)], ordered[columns, np.ceil(position).astype(int)]
    divisor = np.where(counts, counts, np.nan)
    is_counted = ordered == ordered
    mean = ordered.sum(1, where=is_counted) / divisor
    variance = np.square(ordered - mean[:, None]).sum(1, where=is_counted) / divisor
    return np.vstack([below + (above - below) * (position % 1), mean, np.sqrt(variance)])


class ColumnStats:
    """Quantiles need every row, so the rows wait on disk rather than in memory."""

    def __init__(self, folder: Path, first_placeholder: int | None) -> None:
        self._spool = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
        self._first_placeholder = first_placeholder
        self._summaries: list[np.ndarray] = []
        self._lengths: list[int] = []

    def add(self, values: np.ndarray, is_human: bool) -> None:
        self._shape, rows = values.shape[1:] or (1,), values.reshape(len(values), -1)
        if self._first_placeholder is not None:
            rows = rows.astype(float)
            rows[:, self._first_placeholder :] = np.nan if is_human else rows[:, self._first_placeholder :]
        self._dtype = rows.dtype
        self._spool.write(rows.tobytes())
        self._summaries.append(summarise(rows))
        self._lengths.append(len(rows))

    def finish(self) -> tuple[Stats, Stats]:
        """The dataset's statistics, and those of each episode, stacked."""
        with self._spool:
            self._spool.flush()
            rows = np.memmap(self._spool, self._dtype, "r").reshape(sum(self._lengths), -1)
            step = max(1, VALUES_PER_PASS // len(rows))
            whole = np.nan_to_num(
                np.hstack([summarise(rows[:, at : at + step]) for at in range(0, rows.shape[1], step)])
            )
        # Readers of v2.1 pool the episodes' statistics. Filling gaps with the dataset's leaves that unchanged.
        each = np.stack(self._summaries)
        each = np.where(np.isnan(each), whole, each)
        total = {name: whole[at].reshape(self._shape) for at, name in enumerate(SUMMARY_NAMES)}
        stacked = {name: each[:, at].reshape(-1, *self._shape) for at, name in enumerate(SUMMARY_NAMES)}
        return total | {"count": np.array([len(rows)])}, stacked | {"count": np.array(self._lengths)[:, None]}


def picture_stats(pictures: Iterable[np.ndarray]) -> Stats:
    """By channel, on lerobot's scale of 0 to 1."""
    stack = np.stack(
        [picture[::step, ::step] for picture in pictures for step in [max(1, len(picture) // MEASURED_SIDE)]]
    )
    pixels = stack.reshape(-1, 3).T.astype(np.float32, order="C") / 255
    values = pixels.min(1), pixels.max(1), pixels.mean(1), pixels.std(1)
    stats = {name: value.astype(float).reshape(3, 1, 1) for name, value in zip(MOMENTS, values, strict=False)}
    return stats | {"count": np.array([len(stack)])}


def pooled_camera_stats(episodes: list[Stats | None]) -> tuple[Stats, Stats] | None:
    """As ColumnStats.finish gives them, or None if no episode has any."""
    real = [stats for stats in episodes if stats]
    if not real:
        return None
    stacked = {name: np.stack([stats[name] for stats in real]) for name in MOMENTS}
    shares = (stacked["count"] / stacked["count"].sum())[..., None, None]
    mean = (shares * stacked["mean"]).sum(0)
    variance = (shares * (stacked["std"] ** 2 + (stacked["mean"] - mean) ** 2)).sum(0)
    total = {"min": stacked["min"].min(0), "max": stacked["max"].max(0), "mean": mean, "std": np.sqrt(variance)}
    each = [stats or total | {"count": np.array([1])} for stats in episodes]
    return total | {"count": stacked["count"].sum(0)}, {name: np.stack([s[name] for s in each]) for name in MOMENTS}
