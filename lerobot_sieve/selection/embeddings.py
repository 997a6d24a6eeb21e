"""Read and check the features that a user brings in place of an encoder."""

from collections.abc import Mapping, Sequence
from typing import Any, cast

import numpy as np

from lerobot_sieve.dataset.episodes import Dataset
from lerobot_sieve.support.errors import SieveError, unknown_name

# The name of a column, or an array for each episode index: (frames, width), or one vector for the whole episode.
EmbeddingArrays = Mapping[int, np.ndarray] | Mapping[str, np.ndarray] | Sequence[np.ndarray] | np.ndarray
Embeddings = str | EmbeddingArrays


def read_embeddings(dataset: Dataset, embeddings: Embeddings) -> list[np.ndarray]:
    """An array for each episode. Either all are (frames, width), or all are (1, width)."""
    arrays = _from_column(dataset, embeddings) if isinstance(embeddings, str) else _from_arrays(dataset, embeddings)
    width = arrays[0].shape[-1]
    has_one_row_each = is_one_vector_each(arrays)
    for episode, array in zip(dataset.episodes, arrays, strict=True):
        shape = (1 if has_one_row_each else episode.length, width)
        if array.shape != shape or not np.isfinite(array).all():
            label = dataset.label(episode.index)
            raise SieveError(f"embeddings of episode {label} must be finite and of shape {shape}, not {array.shape}.")
    return arrays


def is_one_vector_each(arrays: list[np.ndarray]) -> bool:
    return all(len(array) == 1 for array in arrays)


def _from_column(dataset: Dataset, column: str) -> list[np.ndarray]:
    float_columns = [name for name, feature in dataset.features.items() if feature.dtype.startswith("float")]
    if column not in float_columns:
        raise unknown_name("embeddings column", column, float_columns)
    arrays = []
    for episode, rows in dataset.rows([column]):
        values = dataset.conformed(episode, column, rows[column])
        arrays.append(np.reshape(values, (episode.length, -1)))
    return arrays


def _from_arrays(dataset: Dataset, embeddings: EmbeddingArrays) -> list[np.ndarray]:
    labels = dataset.labels(episode.index for episode in dataset.episodes)
    try:
        given = [cast(Any, embeddings)[label] for label in labels]
    except (LookupError, TypeError) as error:
        raise SieveError(f"embeddings needs an entry for every episode index, such as {labels[0]!r}.") from error
    return [np.atleast_2d(np.asarray(entry, np.float32)) for entry in given]
