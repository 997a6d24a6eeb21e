"""Correct the declared features by what the files hold."""

from collections import Counter, defaultdict
from dataclasses import replace
from math import prod

import numpy as np

from lerobot_sieve.dataset.episodes import RAGGED, Dataset
from lerobot_sieve.dataset.features import Feature, Features, motion_columns
from lerobot_sieve.dataset.language import LANGUAGE_COLUMNS
from lerobot_sieve.support.progress import say
from lerobot_sieve.video.pictures import stored_pixels

Layout = tuple[str, tuple[int, ...]]  # A column's dtype and shape.
# Two of these are only seen in files: "json" is a type that lerobot lacks, and "null" a column with no value at all.
KINDS = {"image": "image", "string": "text", "json": "text", "language": "text", "binary": "bytes", "null": "null"}
AXIS_NAMES = ("height", "width", "channels")


def kind_of(dtype: str) -> str:
    return KINDS.get(dtype, "number")


def true_features(dataset: Dataset, filled: dict[str, dict[str, Layout]]) -> Features:
    """`filled` gives the columns of each file that has rows."""
    if not filled:
        return dataset.features
    seen: dict[str, Counter[Layout]] = defaultdict(Counter)
    for layouts in filled.values():
        for name, layout in layouts.items():
            if layout[0] != "null":
                seen[name][layout] += 1
    features: Features = {}
    for name in dict.fromkeys([*dataset.features, *seen]):
        declared = dataset.features.get(name)
        if declared and declared.dtype == "video":
            features[name] = declared
        elif name in LANGUAGE_COLUMNS and name in seen:
            features[name] = Feature("language")
        elif name not in seen or (not declared and not all(name in layouts for layouts in filled.values())):
            say(
                f"Leaving out the column {name}: "
                + ("only some files have it." if name in seen else "it has no values.")
            )
        else:
            features[name] = _true_feature(name, declared, seen[name])
            if features[name].dtype == "image":
                file = next(file for file, layouts in filled.items() if layouts.get(name, ("",))[0] == "image")
                features[name] = _with_image_shape(dataset, name, file, declared or features[name])
    for name in (name for group in motion_columns(dataset.features, dataset.modality) for name in group):
        if name in features and features[name].shape == RAGGED != dataset.features[name].shape:
            # Motion has one width, so the files that differ are broken rather than the column ragged.
            shapes = [shape for (_, shape), _ in seen[name].most_common() if list(shape) != RAGGED]
            features[name] = replace(dataset.features[name], dtype=features[name].dtype)
            if shapes and features[name].width not in map(prod, shapes):
                features[name] = replace(features[name], shape=list(shapes[0]), names=None)
    return features


def _true_feature(name: str, declared: Feature | None, layouts: Counter[Layout]) -> Feature:
    dtype, shape = layouts.most_common(1)[0][0]
    if dtype == "json":
        say(f"The column {name} becomes JSON text, since lerobot has no type for it.")
        dtype = "string"
    if kind_of(dtype) == "number":
        numeric = [layout for layout in layouts if kind_of(layout[0]) == "number"]
        dtype = np.result_type(*(layout[0] for layout in numeric)).name
        shapes = {layout[1] for layout in numeric}
        shape = tuple(RAGGED) if len(shapes) > 1 and all(len(shape) == 1 for shape in shapes) else shape
    if declared is None:
        return Feature(dtype, list(shape))
    feature = replace(declared, dtype=dtype, shape=list(shape))
    if feature.shape != declared.shape and dtype != "image" and feature.value_names is None:
        return replace(feature, names=None)
    return feature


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
