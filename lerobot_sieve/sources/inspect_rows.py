"""Find each episode's rows. Where rows and metadata disagree on a length, a task or a type, the rows are right."""

from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa

from lerobot_sieve.errors import SieveError, abridged
from lerobot_sieve.progress import say, track
from lerobot_sieve.sources import columns
from lerobot_sieve.sources.dataset import RAGGED, Dataset, Episode
from lerobot_sieve.sources.features import Features, motion_columns, value_names, width_of
from lerobot_sieve.threads import thread_map
from lerobot_sieve.video.pictures import image_frames

GRID_TOLERANCE = 1e-4
Layout = tuple[str, tuple[int, ...]]  # A column's dtype and shape.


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
    features = _true_features(dataset, {name: scan for name, scan in scans.items() if isinstance(scan, Scan)})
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
        if _kind(dtype) != _kind(feature["dtype"]) or (
            feature["shape"] != RAGGED and _kind(dtype) == "number" and np.prod(shape) != width_of(feature)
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


def _kind(dtype: str) -> str:
    return {"image": "image", "string": "text", "language": "text"}.get(dtype, "number")


def _true_features(dataset: Dataset, scans: dict[str, Scan]) -> Features:
    filled = {name: scan for name, scan in scans.items() if scan.row_count}
    if not filled:
        return dataset.features
    seen: dict[str, Counter[Layout]] = defaultdict(Counter)
    for scan in filled.values():
        for name, layout in scan.layouts.items():
            seen[name][layout] += 1
    features = {}
    for name, declared in (dataset.features | {name: {} for name in seen if name not in dataset.features}).items():
        if declared.get("dtype") == "video":
            features[name] = declared
        elif name not in seen or (not declared and seen[name].total() < len(filled)):
            say(
                f"Leaving out the column {name}: "
                + ("only some files have it." if name in seen else "it has no values.")
            )
        else:
            features[name] = _true_feature(name, declared, seen[name])
            if features[name]["dtype"] == "image":
                file = next(file for file, scan in filled.items() if scan.layouts.get(name, ("",))[0] == "image")
                features[name] |= _picture_shape(dataset, name, file, declared)
    for name in (name for group in motion_columns(dataset.features, dataset.modality) for name in group):
        if name in features and features[name]["shape"] == RAGGED != dataset.features[name]["shape"]:
            # Motion has one width, so the files that differ are broken rather than the column ragged.
            shapes = [shape for (_, shape), _ in seen[name].most_common() if list(shape) != RAGGED]
            features[name] = {**dataset.features[name], "dtype": features[name]["dtype"]}
            if shapes and width_of(features[name]) not in map(np.prod, shapes):
                features[name] |= {"shape": list(shapes[0]), "names": None}
    return features


def _true_feature(name: str, declared: dict[str, Any], layouts: Counter[Layout]) -> dict[str, Any]:
    if name in columns.LANGUAGE_COLUMNS:
        return {"dtype": "language", "shape": [1], "names": None}
    dtype, shape = layouts.most_common(1)[0][0]
    if _kind(dtype) == "number":
        numeric = [layout for layout in layouts if _kind(layout[0]) == "number"]
        dtype = np.result_type(*(layout[0] for layout in numeric)).name
        shapes = {layout[1] for layout in numeric}
        shape = tuple(RAGGED) if len(shapes) > 1 and all(len(shape) == 1 for shape in shapes) else shape
    feature = {"names": None, **declared, "dtype": dtype, "shape": list(shape)}
    if declared.get("shape") != feature["shape"] and dtype != "image" and value_names(feature) is None:
        feature["names"] = None
    return feature


def _picture_shape(dataset: Dataset, name: str, file: str, declared: dict[str, Any]) -> dict[str, Any]:
    image = dataset.store.first_row(file)[name][0].as_py() or {}
    frame = next(image_frames([image.get("bytes") or dataset.store.path(image.get("path") or name).read_bytes()]))
    return picture_shape(declared, frame.height, frame.width)


def picture_shape(declared: dict[str, Any], height: int, width: int) -> dict[str, Any]:
    """A camera's true shape, with the axis names by which lerobot tells channels-last from channels-first."""
    shape = declared.get("shape") or []
    channels = 1 if shape in ([height, width, 1], [1, height, width]) else 3
    if shape == [channels, height, width]:
        return {"shape": shape, "names": ["channels", "height", "width"]}
    is_named = declared.get("names") in (["height", "width", "channel"], ["height", "width", "channels"])
    return {
        "shape": [height, width, channels],
        "names": declared["names"] if is_named else ["height", "width", "channels"],
    }
