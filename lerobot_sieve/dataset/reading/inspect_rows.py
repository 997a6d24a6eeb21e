"""Find each episode's rows. Where rows and metadata disagree on a length, a task or a type, the rows are right."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from lerobot_sieve.dataset import columns
from lerobot_sieve.dataset.episodes import RAGGED, Dataset, Episode
from lerobot_sieve.dataset.features import Features
from lerobot_sieve.dataset.language import LANGUAGE_COLUMNS
from lerobot_sieve.dataset.reading.lerobot import say_unlisted
from lerobot_sieve.dataset.reading.true_features import Layout, kind_of, true_features
from lerobot_sieve.support.errors import SieveError, abridged
from lerobot_sieve.support.progress import track
from lerobot_sieve.support.threads import thread_map

GRID_TOLERANCE = 1e-4  # lerobot's own, in seconds.
FLOAT32_PRECISION = 1e-7


@dataclass(frozen=True)
class Scan:
    layouts: dict[str, Layout]
    standard: dict[str, np.ndarray]
    rows_of: dict[int, np.ndarray]
    row_count: int

    def task_indices(self, episode: Episode) -> np.ndarray | None:
        if "task_index" not in self.standard:
            return None
        rows = episode.rows
        return self.standard["task_index"][slice(rows.start, rows.stop) if isinstance(rows, range) else rows]


def inspect_rows(dataset: Dataset) -> Dataset:
    if all(episode.rows is not None for episode in dataset.episodes):
        return dataset
    scans, homes = _scan_files_of(dataset)
    filled = {name: scan.layouts for name, scan in scans.items() if isinstance(scan, Scan) and scan.row_count}
    features = true_features(dataset, filled)
    if dataset.data_template:
        say_unlisted(homes.keys() - {episode.index for episode in dataset.listed})
    task_texts = _TaskTexts(dataset)
    episodes = []
    broken = {}
    for episode in dataset.episodes:
        try:
            located, scan = _located(dataset, episode, scans, homes)
            _check_columns(located.data_file, scan, features)
            episodes.append(replace(located, tasks=task_texts.of(located, scan.task_indices(located))))
        except SieveError as error:
            broken[episode.index] = str(error)
    return replace(dataset, features=features, episodes=episodes, tasks=task_texts.table).without(broken)


def with_row_times(dataset: Dataset, listed: list[Episode]) -> dict[int, Episode]:
    """By index: these episodes with their true lengths and timestamps, or as listed if their rows cannot be read."""
    inspected = {episode.index: episode for episode in dataset.episodes}
    timed = {episode.index: inspected.get(episode.index, episode) for episode in listed}
    others = dataset.with_episodes([episode for episode in listed if episode.index not in inspected])
    if others.episodes:
        scans, homes = _scan_files_of(others)
        for episode in others.episodes:
            with suppress(SieveError):
                timed[episode.index], _ = _located(others, episode, scans, homes)
    return timed


def _scan_files_of(dataset: Dataset) -> tuple[dict[str, Scan | SieveError], dict[int, list[str]]]:
    """The scans by file, and the files by episode. Other files are read only if the listing points to wrong ones."""
    scans = _scan_all(dataset, {episode.data_file for episode in dataset.episodes})
    homes = _homes(dataset, scans)
    if not dataset.data_template:
        return scans, homes
    stored = set(filter(dataset.data_template.pattern().fullmatch, dataset.store.names))
    if all(_declared_count(episode, scans) == episode.length for episode in dataset.episodes):
        stored -= {episode.data_file for episode in dataset.listed}  # What is left can only hold unlisted episodes.
    if stored - scans.keys():
        scans |= _scan_all(dataset, stored - scans.keys())
        homes = _homes(dataset, scans)
    return scans, homes


class _TaskTexts:
    """The task table, completed from the episodes' own lists where it has gaps."""

    def __init__(self, dataset: Dataset) -> None:
        self.table = dict(dataset.tasks)
        self._known = set(self.table.values())

    def of(self, episode: Episode, indices: np.ndarray | None) -> tuple[str, ...]:
        if indices is None:
            text = episode.task or (next(iter(self.table.values())) if len(self.table) == 1 else "")
            if text not in self._known:
                self._add(max(self.table, default=-1) + 1, text)
            return (text,)
        used = [int(index) for index in (indices[:1] if (indices == indices[0]).all() else dict.fromkeys(indices))]
        if len(used) == 1 and used[0] not in self.table and len(episode.tasks) == 1:
            self._add(used[0], episode.task)
        if unknown := [index for index in used if index not in self.table]:
            raise SieveError(f"{episode.data_file} has task_index {unknown[0]}, which the task list lacks")
        return tuple(dict.fromkeys(self.table[index] for index in used))

    def _add(self, index: int, text: str) -> None:
        self.table[index] = text
        self._known.add(text)


def _scan_all(dataset: Dataset, files: set[str]) -> dict[str, Scan | SieveError]:
    def scan(name: str) -> Scan | SieveError:
        try:
            return _scan(dataset, name)
        except SieveError as error:
            return error

    dataset.store.fetch(files)
    return dict(
        zip(sorted(files), list(track(thread_map(scan, sorted(files)), "Checking rows", len(files))), strict=True)
    )


def _scan(dataset: Dataset, name: str) -> Scan:
    schema = dataset.store.schema(name)
    table = dataset.store.table(name, [field.name for field in schema if columns.is_numeric(field.type)])
    layouts, standard = {}, {}
    for field in schema:
        values = columns.to_exact_numpy(table[field.name]) if columns.is_numeric(field.type) else None
        if field.name in columns.STANDARD_COLUMNS:
            if values is None or values.size != len(values) or not np.isfinite(columns.nulls_as_nan(values)).all():
                raise SieveError(f"{name}: {field.name} is not a finite number in every row")
            standard[field.name] = values.flatten()
        elif values is not None:
            layouts[field.name] = values.dtype.name, values.shape[1:] or (1,)
        else:
            layouts[field.name] = _layout_without_one_shape(field.type)
    row_count = len(table) if table.num_columns else len(dataset.store.table(name))
    numbers = standard.get("episode_index", np.zeros(0, int))
    order = np.argsort(numbers, kind="stable")
    present, starts = np.unique(numbers[order], return_index=True)
    return Scan(layouts, standard, dict(zip(map(int, present), np.split(order, starts[1:]), strict=False)), row_count)


def _layout_without_one_shape(kind: pa.DataType) -> Layout:
    if columns.is_numeric(kind) and columns.is_list(kind) and not columns.is_list(kind.value_type):
        return columns.dtype_name(kind), tuple(RAGGED)
    tests = {"null": pa.types.is_null, "image": columns.is_image, "binary": columns.is_bytes, "string": columns.is_text}
    return next((dtype for dtype, test in tests.items() if test(kind)), "json"), (1,)


def _declared_count(episode: Episode, scans: dict[str, Scan | SieveError]) -> int | None:
    scan = scans[episode.data_file]
    return len(scan.rows_of.get(episode.index, ())) if isinstance(scan, Scan) and scan.rows_of else None


def _homes(dataset: Dataset, scans: dict[str, Scan | SieveError]) -> dict[int, list[str]]:
    """The files that hold rows of each episode. Files with no episode column are shared out by the declared lengths."""
    listed = defaultdict(list)
    for episode in dataset.listed:
        listed[episode.data_file].append(episode)
    homes = defaultdict(list)
    for name, scan in scans.items():
        if isinstance(scan, Scan):
            ends = np.cumsum([episode.length for episode in listed[name]], dtype=int)
            if not scan.rows_of and len(ends) and ends[-1] == scan.row_count:
                scan.rows_of.update(
                    {e.index: np.arange(end - e.length, end) for e, end in zip(listed[name], ends, strict=True)}
                )
            for index in scan.rows_of:
                homes[index].append(name)
    return homes


def _file_of(episode: Episode, scans: dict[str, Scan | SieveError], homes: dict[int, list[str]]) -> str:
    found = homes.get(episode.index, [])
    if _declared_count(episode, scans) == episode.length or not found:
        return episode.data_file
    if len(found) > 1:
        raise SieveError(f"{abridged(found)} each hold rows of episode {episode.index}")
    return found[0]


def _located(
    dataset: Dataset, episode: Episode, scans: dict[str, Scan | SieveError], homes: dict[int, list[str]]
) -> tuple[Episode, Scan]:
    """The episode with its file, rows and timestamps, and that file's scan."""
    file = _file_of(episode, scans, homes) if dataset.data_template else episode.data_file
    scan = scans[file]
    if isinstance(scan, SieveError):
        raise scan
    is_whole_file = not dataset.data_template and len(scan.rows_of) < 2  # Then its name outranks its episode column.
    rows = np.arange(scan.row_count) if is_whole_file else scan.rows_of.get(episode.index, np.zeros(0, int))
    if not len(rows):
        raise SieveError(f"{file} has no rows of episode {episode.index}")
    frames = scan.standard["frame_index"][rows] if "frame_index" in scan.standard else np.arange(len(rows))
    if frames.min() < frames.max():
        order = np.argsort(frames, kind="stable")
        if not np.diff(frames[order]).all():
            raise SieveError(f"{file} repeats a frame_index in episode {episode.index}")
        rows = rows[order]
    grid = np.arange(len(rows)) / dataset.fps
    times = scan.standard["timestamp"][rows].astype(float) if "timestamp" in scan.standard else grid
    is_on_grid = (np.abs(times - grid) < GRID_TOLERANCE + grid * FLOAT32_PRECISION).all()
    is_one_run = (np.diff(rows) == 1).all()
    located = replace(
        episode,
        length=len(rows),
        data_file=file,
        rows=range(rows[0], rows[-1] + 1) if is_one_run else rows,
        times=None if is_on_grid else times,
    )
    return located, scan


def _check_columns(file: str, scan: Scan, features: Features) -> None:
    for name, feature in features.items():
        if feature.dtype == "video" or name in LANGUAGE_COLUMNS:  # An annotator may have visited only some files.
            continue
        if name not in scan.layouts:
            raise SieveError(f"{file} lacks the column {name}")
        dtype, shape = scan.layouts[name]
        if dtype == "null" and feature.dtype != "image":
            continue
        has_fixed_width = kind_of(dtype) == "number" and feature.shape != RAGGED
        if kind_of(dtype) != kind_of(feature.dtype) or (has_fixed_width and np.prod(shape) != feature.width):
            raise SieveError(f"{file}: {name} is {dtype} {list(shape)}, not {feature.dtype} {feature.shape}")
