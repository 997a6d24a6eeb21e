"""Correct the declared features by what the files hold."""

from collections import Counter, defaultdict
from math import prod
from typing import Any

import numpy as np

from lerobot_sieve.progress import say
from lerobot_sieve.sources import columns
from lerobot_sieve.sources.dataset import RAGGED, Dataset
from lerobot_sieve.sources.features import Features, motion_columns, value_names, width_of
from lerobot_sieve.video.pictures import image_frames

Layout = tuple[str, tuple[int, ...]]  # A column's dtype and shape.


def kind_of(dtype: str) -> str:
    return {"image": "image", "string": "text", "language": "text"}.get(dtype, "number")


def true_features(dataset: Dataset, filled: dict[str, dict[str, Layout]]) -> Features:
    """`filled` gives the columns of each file that has rows."""
    if not filled:
        return dataset.features
    seen: dict[str, Counter[Layout]] = defaultdict(Counter)
    for layouts in filled.values():
        for name, layout in layouts.items():
            seen[name][layout] += 1
    features: Features = {}
    for name in dict.fromkeys([*dataset.features, *seen]):
        declared = dataset.features.get(name, {})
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
                file = next(file for file, layouts in filled.items() if layouts.get(name, ("",))[0] == "image")
                features[name] |= _picture_shape(dataset, name, file, declared)
    for name in (name for group in motion_columns(dataset.features, dataset.modality) for name in group):
        if name in features and features[name]["shape"] == RAGGED != dataset.features[name]["shape"]:
            # Motion has one width, so the files that differ are broken rather than the column ragged.
            shapes = [shape for (_, shape), _ in seen[name].most_common() if list(shape) != RAGGED]
            features[name] = {**dataset.features[name], "dtype": features[name]["dtype"]}
            if shapes and width_of(features[name]) not in map(prod, shapes):
                features[name] |= {"shape": list(shapes[0]), "names": None}
    return features


def _true_feature(name: str, declared: dict[str, Any], layouts: Counter[Layout]) -> dict[str, Any]:
    if name in columns.LANGUAGE_COLUMNS:
        return {"dtype": "language", "shape": [1], "names": None}
    dtype, shape = layouts.most_common(1)[0][0]
    if kind_of(dtype) == "number":
        numeric = [layout for layout in layouts if kind_of(layout[0]) == "number"]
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
