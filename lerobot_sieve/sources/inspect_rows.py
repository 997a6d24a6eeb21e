"""Find each episode's rows. Where rows and metadata disagree on a length, a task or a type, the rows are right."""

from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from lerobot_sieve.errors import SieveError, abridged
from lerobot_sieve.progress import track
from lerobot_sieve.sources import columns
from lerobot_sieve.sources.dataset import RAGGED, Dataset, Episode
from lerobot_sieve.sources.features import Features, width_of
from lerobot_sieve.sources.true_features import Layout, kind_of, true_features
from lerobot_sieve.threads import thread_map

GRID_TOLERANCE = 1e-4


@dataclass(frozen=True)
class Scan:
    layouts: dict[str, Layout]
    standard: dict[str, np.ndarray]
    rows_of: dict[int, np.ndarray]
    row_count: int


def inspect_rows(dataset: Dataset) -> Dataset:
    if all(episode.rows is not None for episode in dataset.episodes):
        return dataset
    scans = _scan_all(dataset, {episode.data_file for episode in dataset.episodes})
    homes = _homes(dataset, scans)
    if dataset.data_template and any(_declared_count(e, scans) != e.length for e in dataset.episodes):
        others = set(filter(dataset.data_template.pattern().fullmatch, dataset.store.names)) - scans.keys()
        scans |= _scan_all(dataset, others)
        homes = _homes(dataset, scans)
    features = true_features(dataset, {n: s.layouts for n, s in scans.items() if isinstance(s, Scan) and s.row_count})
    episodes, broken, text_rule = [], {}, _TaskTexts(dataset)
    for episode in dataset.episodes:
        try:
            file = _file_of(episode, scans, homes) if dataset.data_template else episode.data_file
            episodes.append(_located(dataset, episode, file, scans[file], features, text_rule))
        except SieveError as error:
            broken[episode.index] = str(error)
    return replace(dataset, features=features, episodes=episodes, tasks=text_rule.table).without(broken)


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
        values = columns.to_numpy(table[field.name]) if columns.is_numeric(field.type) else None
        if field.name in columns.STANDARD_COLUMNS:
            if values is None or values.size != len(values) or not np.isfinite(values).all():
                raise SieveError(f"{name}: {field.name} is not a finite number in every row")
            standard[field.name] = values.flatten()
        elif values is not None:
            layouts[field.name] = values.dtype.name, values.shape[1:] or (1,)
        elif (
            columns.is_numeric(field.type)
            and columns.is_list(field.type)
            and not columns.is_list(field.type.value_type)
        ):
            layouts[field.name] = columns.dtype_name(field.type), tuple(RAGGED)
        elif not pa.types.is_null(field.type):
            layouts[field.name] = "image" if columns.is_image(field.type) else "string", (1,)
    row_count = len(table) if table.num_columns else len(dataset.store.table(name))
    numbers = standard.get("episode_index", np.zeros(0, int))
    order = np.argsort(numbers, kind="stable")
    present, starts = np.unique(numbers[order], return_index=True)
    return Scan(layouts, standard, dict(zip(map(int, present), np.split(order, starts[1:]), strict=False)), row_count)


def _declared_count(episode: Episode, scans: dict[str, Scan | SieveError]) -> int | None:
    scan = scans[episode.data_file]
    return len(scan.rows_of.get(episode.index, ())) if isinstance(scan, Scan) and scan.rows_of else None


def _homes(dataset: Dataset, scans: dict[str, Scan | SieveError]) -> dict[int, list[str]]:
    """The files that hold rows of each episode. Files with no episode column are shared out by the declared lengths."""
    listed = defaultdict(list)
    for episode in dataset.episodes:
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
    dataset: Dataset, episode: Episode, file: str, scan: Scan | SieveError, features: Features, texts: _TaskTexts
) -> Episode:
    if isinstance(scan, SieveError):
        raise scan
    is_whole_file = not dataset.data_template and len(scan.rows_of) < 2  # Then its name outranks its episode column.
    rows = np.arange(scan.row_count) if is_whole_file else scan.rows_of.get(episode.index, np.zeros(0, int))
    if not len(rows):
        raise SieveError(f"{file} has no rows of episode {episode.index}")
    for name, feature in features.items():
        if feature["dtype"] == "video":
            continue
        if name not in scan.layouts:
            raise SieveError(f"{file} lacks the column {name}")
        dtype, shape = scan.layouts[name]
        if kind_of(dtype) != kind_of(feature["dtype"]) or (
            feature["shape"] != RAGGED and kind_of(dtype) == "number" and np.prod(shape) != width_of(feature)
        ):
            raise SieveError(f"{file}: {name} is {dtype} {list(shape)}, not {feature['dtype']} {feature['shape']}")
    frames = scan.standard["frame_index"][rows] if "frame_index" in scan.standard else np.arange(len(rows))
    if frames.min() < frames.max():
        order = np.argsort(frames, kind="stable")
        rows, frames = rows[order], frames[order]
        if not np.diff(frames).all():
            raise SieveError(f"{file} repeats a frame_index in episode {episode.index}")
    grid = np.arange(len(rows)) / dataset.fps
    times = scan.standard["timestamp"][rows].astype(float) if "timestamp" in scan.standard else grid
    indices = scan.standard["task_index"][rows] if "task_index" in scan.standard else None
    return replace(
        episode,
        length=len(rows),
        tasks=texts.of(replace(episode, data_file=file) if file != episode.data_file else episode, indices),
        data_file=file,
        rows=range(rows[0], rows[-1] + 1) if (np.diff(rows) == 1).all() else rows,
        times=None if (np.abs(times - grid) < GRID_TOLERANCE + grid * 1e-7).all() else times,
    )
