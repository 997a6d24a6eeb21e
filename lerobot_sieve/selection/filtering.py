"""Give back the kept rows of a source that is a `datasets.Dataset`."""

from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from lerobot_sieve.dataset.columns import from_numpy, is_list
from lerobot_sieve.dataset.episodes import Dataset
from lerobot_sieve.dataset.joining.parts import every_part
from lerobot_sieve.dataset.language import LANGUAGE_COLUMNS
from lerobot_sieve.dataset.reading.hugging_face import MemoryStore
from lerobot_sieve.dataset.takes import Take
from lerobot_sieve.dataset.writing.retiming import is_tied_to_time, retimed_column
from lerobot_sieve.support.errors import SieveError

if TYPE_CHECKING:
    import datasets


def filtered(dataset: Dataset, takes: list[Take]) -> "datasets.Dataset | datasets.DatasetDict":
    """`dataset` has been inspected. Several sources give one dataset each, since their episode numbers would clash."""
    import datasets

    by_name = {}
    for part in every_part(dataset):
        store = part.dataset.store
        if not isinstance(store, MemoryStore):
            raise SieveError(f"{part.name} is no datasets.Dataset. Use `write`, and load what it writes.")
        own_takes = [take for take in takes if take.episode.source == part.name]
        row_numbers = [take.kept(store.row_numbers(take.episode)) for take in own_takes]
        rows = store.source.select(np.concatenate([np.zeros(0, int), *row_numbers]))
        by_name[part.name] = _with_ends_marked(rows, part.dataset, own_takes)
    return datasets.DatasetDict(by_name) if len(by_name) > 1 else by_name.popitem()[1]


def _with_ends_marked(rows: "datasets.Dataset", source: Dataset, takes: list[Take]) -> "datasets.Dataset":
    """A flag such as `is_last` would otherwise be lost with the wait that it ends."""
    flags = {name: feature for name, feature in source.features.items() if name not in LANGUAGE_COLUMNS}
    names = [name for name, feature in flags.items() if is_tied_to_time(name, feature)]
    if all(take.is_whole for take in takes) or not names:
        return rows
    pieces: dict[str, list[np.ndarray]] = {name: [] for name in names}
    recorded = source.with_episodes([take.episode for take in takes])
    for take, (episode, table) in zip(takes, recorded.rows(names), strict=True):
        for name in names:
            values = source.conformed(episode, name, table[name])
            pieces[name].append(values if take.is_whole else retimed_column(name, values, take, source.fps))

    def marked(table: pa.Table, positions: list[int]) -> pa.Table:
        for name, values in columns.items():
            is_listed = is_list(table.schema.field(name).type)
            column = from_numpy(values[positions], unwrap=not is_listed).cast(table.schema.field(name).type)
            table = table.set_column(table.column_names.index(name), table.schema.field(name), column)
        return table

    columns = {name: np.ma.concatenate(of_takes) for name, of_takes in pieces.items()}
    changed = rows.with_format("arrow").map(marked, with_indices=True, batched=True, features=rows.features)
    user_format = rows.format
    return changed.with_format(
        user_format["type"], user_format["columns"], user_format["output_all_columns"], **user_format["format_kwargs"]
    )
