"""Correct the declared features by what the files hold."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace
from math import prod

import numpy as np

from lerobot_sieve.dataset.episodes import RAGGED, Dataset
from lerobot_sieve.dataset.features import Feature, Features, motion_columns
from lerobot_sieve.dataset.language import LANGUAGE_COLUMNS
from lerobot_sieve.dataset.reading.scans import ColumnType, Scan
from lerobot_sieve.support.errors import SieveError
from lerobot_sieve.support.progress import say
from lerobot_sieve.video.pictures import stored_pixels

# Columns of one kind can be converted to one type. Any dtype that is not here is a number's.
KINDS = {"image": "image", "string": "text", "json": "text", "language": "text", "binary": "bytes", "null": "null"}
AXIS_NAMES = ("height", "width", "channels")


def true_features(dataset: Dataset, scans: dict[str, Scan]) -> Features:
    """Each column gets the type that most files give it. One that cannot be kept is named."""
    filled = {file: scan for file, scan in scans.items() if scan.row_count}
    if not filled:
        return dataset.features
    seen = _types_by_column(filled.values())
    states, actions = motion_columns(dataset.features, dataset.modality)
    features: Features = {}
    for name in dict.fromkeys([*dataset.features, *seen]):
        declared = dataset.features.get(name)
        if declared and declared.dtype == "video":
            features[name] = declared
        elif name not in seen:
            say(f"Leaving out the column {name}: it has no values.")
        elif name in LANGUAGE_COLUMNS:
            features[name] = Feature("language")
        elif not declared and not all(name in scan.types for scan in filled.values()):
            say(f"Leaving out the column {name}: only some files have it.")
        else:
            feature = _true_feature(name, declared, seen[name])
            if feature.dtype == "image":
                file = next(file for file, scan in filled.items() if scan.types.get(name) == ColumnType("image"))
                feature = _with_image_shape(dataset, name, file, declared or feature)
            elif declared and name in (*states, *actions):
                feature = _of_one_width(feature, declared, seen[name])
            features[name] = feature
    return features


def check_columns(file: str, scan: Scan, features: Features) -> None:
    """Raises SieveError if the file lacks a column, or has one that cannot be converted to its feature."""
    for name, feature in features.items():
        if feature.dtype == "video" or name in LANGUAGE_COLUMNS:  # An annotator may have visited only some files.
            continue
        if name not in scan.types:
            raise SieveError(f"{file} lacks the column {name}")
        stored = scan.types[name]
        if not _fits(stored, feature):
            raise SieveError(
                f"{file}: {name} is {stored.dtype} {list(stored.shape)}, not {feature.dtype} {feature.shape}"
            )


def _fits(stored: ColumnType, feature: Feature) -> bool:
    if stored.dtype == "null":
        return feature.dtype != "image"
    kind = _kind_of(stored.dtype)
    if kind != _kind_of(feature.dtype):
        return False
    return kind != "number" or feature.shape == RAGGED or prod(stored.shape) == feature.width


def _kind_of(dtype: str) -> str:
    return KINDS.get(dtype, "number")


def _types_by_column(scans: Iterable[Scan]) -> dict[str, Counter[ColumnType]]:
    """How many files give each column each type."""
    seen: dict[str, Counter[ColumnType]] = defaultdict(Counter)
    for scan in scans:
        for name, stored in scan.types.items():
            if stored.dtype != "null":
                seen[name][stored] += 1
    return seen


def _true_feature(name: str, declared: Feature | None, types: Counter[ColumnType]) -> Feature:
    [(common, _)] = types.most_common(1)
    if common.dtype == "json":
        say(f"The column {name} becomes JSON text, since lerobot has no type for it.")
        common = ColumnType("string")
    elif _kind_of(common.dtype) == "number":
        common = _holding_all_numbers(common, types)
    if declared is None:
        return Feature(common.dtype, list(common.shape))
    feature = replace(declared, dtype=common.dtype, shape=list(common.shape))
    has_stale_names = feature.shape != declared.shape and feature.value_names is None
    return replace(feature, names=None) if has_stale_names else feature


def _holding_all_numbers(common: ColumnType, types: Iterable[ColumnType]) -> ColumnType:
    numeric = [stored for stored in types if _kind_of(stored.dtype) == "number"]
    dtype = np.result_type(*(stored.dtype for stored in numeric)).name
    shapes = {stored.shape for stored in numeric}
    if len(shapes) > 1 and all(len(shape) == 1 for shape in shapes):
        return ColumnType(dtype, tuple(RAGGED))
    return ColumnType(dtype, common.shape)


def _of_one_width(feature: Feature, declared: Feature, types: Counter[ColumnType]) -> Feature:
    """A state or an action has one width, so the files that differ are broken rather than the column ragged."""
    if feature.shape != RAGGED or declared.shape == RAGGED:
        return feature
    shapes = [stored.shape for stored, _ in types.most_common() if not stored.is_ragged]
    if shapes and declared.width not in map(prod, shapes):
        return replace(declared, dtype=feature.dtype, shape=list(shapes[0]), names=None)
    return replace(declared, dtype=feature.dtype)


def _with_image_shape(dataset: Dataset, name: str, file: str, declared: Feature) -> Feature:
    image = dataset.store.first_row(file)[name][0].as_py() or {}
    pixels = stored_pixels(image.get("bytes") or dataset.store.path(image.get("path") or name).read_bytes())
    camera = replace(declared, dtype="image")
    return with_picture_shape(camera, pixels.shape[0], pixels.shape[1], is_grey=pixels.ndim == 2)


def with_picture_shape(camera: Feature, height: int, width: int, is_grey: bool = False) -> Feature:
    """With its true shape, and the axis names by which lerobot tells channels-last from channels-first.

    Names that serve are kept, since lerobot merges only datasets whose features are equal.
    """
    has_one_channel = is_grey or camera.is_depth_map or camera.shape in ([height, width, 1], [1, height, width])
    channels = 1 if has_one_channel else 3
    names = camera.names if isinstance(camera.names, list) else []
    has_axis_names = len(names) == len(AXIS_NAMES)
    says_channels_last = has_axis_names and names[2] in ("channel", "channels")
    if camera.shape == [channels, height, width]:
        serves = has_axis_names and not says_channels_last
        return camera if serves else replace(camera, names=["channels", "height", "width"])
    return replace(camera, shape=[height, width, channels], names=names if says_channels_last else list(AXIS_NAMES))
