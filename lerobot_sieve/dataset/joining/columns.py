"""Find the columns that all sources have, and match their values by name."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from lerobot_sieve.dataset.episodes import RAGGED
from lerobot_sieve.dataset.features import NUMERIC_DTYPES, Feature, Features, channels_of
from lerobot_sieve.dataset.joining.parts import Part

# Each of these columns points into a file of its source, which other sources may number differently.
VOCABULARIES = {"subtask_index": "meta/subtasks.", "task_index_high_level": "meta/tasks_high_level."}
MAX_NAMED_VALUES = 4096  # A wider column holds a picture or an embedding, whose values have no names.


@dataclass(frozen=True, kw_only=True)
class SharedColumn:
    feature: Feature
    orders: dict[str, np.ndarray]  # By name, for the sources that store the values in another order; see Part.


def shared_keys(parts: list[Part]) -> list[str]:
    """In the first source's order."""
    counts = Counter(key for part in parts for key in part.features)
    return [key for key, count in counts.items() if count == len(parts)]


def shared_column(key: str, parts: list[Part]) -> SharedColumn | None:
    """The one column that holds every source's values without loss, or None if they are not the same things."""
    features = [part.dataset.features[part.own_key(key)] for part in parts]
    if key in VOCABULARIES and len({_vocabulary(part, key) for part in parts}) > 1:
        return None
    if not all(feature.dtype.startswith(NUMERIC_DTYPES) for feature in features):
        is_one_kind = len({feature.dtype for feature in features}) == 1
        return SharedColumn(feature=features[0], orders={}) if is_one_kind else None
    if len({feature.width for feature in features}) > 1:
        return None

    names = value_names(key, parts)
    model = next(iter(names), parts[0].name)
    orders = {}
    for source, own_names in names.items():
        if sorted(own_names) != sorted(names[model]):
            return None
        if own_names != names[model]:
            orders[source] = np.array([own_names.index(name) for name in names[model]])
    if orders and len(names) < len(parts):  # Nothing tells which of those orders a source with no names has.
        return None
    feature = features[[part.name for part in parts].index(model)]
    dtype = np.result_type(*{feature.dtype for feature in features}).name
    return SharedColumn(feature=replace(feature, dtype=dtype), orders=orders)


def value_names(key: str, parts: list[Part]) -> dict[str, list[str]]:
    """By source, for those that name this column's values. A modality.json will do, if every source has one."""
    declared = {part.name: names for part in parts if (names := _declared_names(part, key))}
    if len(declared) == len(parts):
        return declared
    by_groups = {part.name: names for part in parts if (names := _names_by_groups(part, key))}
    return by_groups if len(by_groups) == len(parts) else declared


def features_of(columns: dict[str, SharedColumn]) -> Features:
    return {key: column.feature for key, column in columns.items()}


def _declared_names(part: Part, key: str) -> list[str] | None:
    """The name of a lone value says nothing of order, and neither do names that repeat."""
    names = part.dataset.features[part.own_key(key)].value_names
    return names if names and len(set(names)) == len(names) > 1 else None


def _names_by_groups(part: Part, key: str) -> list[str] | None:
    dataset = part.dataset
    feature = dataset.features[part.own_key(key)]
    if not dataset.modality or feature.shape == RAGGED or feature.width > MAX_NAMED_VALUES:
        return None
    groups = [channel.group for channel in channels_of(part.own_key(key), dataset.features, dataset.modality)]
    if not any(groups):
        return None
    return [f"{group}[{groups[:position].count(group)}]" for position, group in enumerate(groups)]


def _vocabulary(part: Part, key: str) -> tuple[bytes, ...]:
    store = part.dataset.store
    return tuple(store.path(name).read_bytes() for name in sorted(store.names) if name.startswith(VOCABULARIES[key]))
