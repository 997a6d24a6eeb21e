"""Present a mix to a trainer."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import torch
from torch.utils.data import Dataset

from lerobot_sieve.dataset.columns import to_numpy
from lerobot_sieve.dataset.mix_columns import ACTION, IS_HUMAN, MASKS, OWN, QUALITY, STATE
from lerobot_sieve.dataset.recipes import DATASET_RECIPE, read_recipe
from lerobot_sieve.dataset.stores.folder import Store
from lerobot_sieve.mixing.clips import draw_weights

Item = dict[str, Any]


class MixDataset(Dataset[Item]):
    """Wraps any map-style reader of a mix whose items have `index`, `action` and `observation.state`.

    Items come out in the joined layout, whichever was written: the shared values, then the robot's own, with
    `sieve.action_mask` and `sieve.state_mask` true where a value is real. What is masked is set to the robot's mean.

    Args:
        dataset: The reader, such as a LeRobotDataset.
        root: The mix's folder. Unset, `dataset.root`.
        offsets: For either column, the frames that an item stacks. Unset, a chunk that starts at its own frame.
        joined: False gives the shared values alone.
    """

    def __init__(
        self,
        dataset: Any,
        root: str | Path | None = None,
        offsets: dict[str, Sequence[int]] | None = None,
        joined: bool = True,
    ) -> None:
        folder = Path(root or dataset.root)
        self.recipe = read_recipe(folder / DATASET_RECIPE, ("mix",), "Make a mix with `lerobot-sieve mix`.")
        self.dataset, self._offsets = (
            dataset,
            {key: torch.tensor(list(steps)) for key, steps in (offsets or {}).items()},
        )
        self._stored_stats = json.loads((folder / "meta/stats.json").read_bytes())
        self._stored_features = json.loads((folder / "meta/info.json").read_bytes())["features"]
        self._own_columns = {key: name for key, name in OWN.items() if joined and name in self._stored_features}
        store, names = Store(folder), ["index", "episode_index", IS_HUMAN, QUALITY, *self._own_columns.values()]
        files = sorted(name for name in store.names if name.startswith("data/") and name.endswith(".parquet"))
        table = pa.concat_tables(store.table(name, names) for name in files)
        rows = {name: np.array(to_numpy(table[name])) for name in names}
        _, firsts, lengths = np.unique(rows["episode_index"], return_index=True, return_counts=True)
        self._indices, self._firsts, self._ends = rows["index"], firsts, firsts + lengths
        chosen = getattr(dataset, "episodes", None)
        is_used = np.ones(len(table), bool) if chosen is None else np.isin(rows["episode_index"], chosen)
        self._is_human, self._quality = rows[IS_HUMAN], rows[QUALITY]
        self._used, self._frames_left = np.flatnonzero(is_used), np.repeat(self._ends, lengths) - np.arange(len(table))
        # Tensors reach spawned workers through shared memory, where arrays would be copied to each.
        self._own = {
            key: torch.from_numpy(rows[name]).float().reshape(len(table), -1) for key, name in self._own_columns.items()
        }
        self._means = {key: torch.tensor(self._stored_stats[name]["mean"]) for key, name in self._own_columns.items()}

    def __len__(self) -> int:
        return len(self.dataset)

    def __getitem__(self, at: int) -> Item:
        return self._presented(self.dataset[at])

    def __getitems__(self, positions: list[int]) -> list[Item]:
        has_batches = hasattr(self.dataset, "__getitems__")
        items = self.dataset.__getitems__(positions) if has_batches else [self.dataset[at] for at in positions]
        return [self._presented(item) for item in items]

    def weights(self, chunk_size: int | None = None, human_share: float | None = None) -> np.ndarray:
        """For each item. Unset, the chunk and the share are those that the mix was written with."""
        settings, used = self.recipe["settings"], self._used
        share = settings["human_share"] if human_share is None else human_share
        return draw_weights(
            self._quality[used],
            self._is_human[used],
            self._frames_left[used],
            chunk_size or settings["chunk_size"],
            share,
        )

    def share_holding(self, chunk_size: int) -> float:
        """The share of the human frames that lie in clips at least this long."""
        lengths = np.repeat(self._ends - self._firsts, self._ends - self._firsts)[self._used][
            self._is_human[self._used]
        ]
        return float(np.mean(lengths >= chunk_size)) if len(lengths) else 1.0

    def stats(self, key: str) -> dict[str, np.ndarray]:
        """Of `action` or `observation.state`, as they are presented."""
        width, own = self.recipe["shared_widths"][key], self._stored_stats.get(self._own_columns.get(key), {})
        shared = self._stored_stats[key]
        return {
            name: np.array(shared[name] if name == "count" else shared[name][:width] + own.get(name, []))
            for name in shared
        }

    def names(self, key: str) -> list[str]:
        own = self._stored_features[self._own_columns[key]]["names"] if key in self._own_columns else []
        return self._stored_features[key]["names"][: self.recipe["shared_widths"][key]] + own

    def _presented(self, item: Item) -> Item:
        row = int(np.searchsorted(self._indices, int(item["index"])))
        episode, is_human = int(np.searchsorted(self._ends, row, side="right")), bool(self._is_human[row])
        presented = dict(item)
        for key in (ACTION, STATE):
            values = torch.as_tensor(item[key])[..., : self.recipe["shared_widths"][key]]
            shared_width = values.shape[-1]
            if key in self._own and is_human:
                values = torch.cat([values, self._means[key].expand(*values.shape[:-1], -1)], dim=-1)
            elif key in self._own:
                steps = self._offsets.get(key, torch.arange(len(values))) if values.ndim > 1 else torch.tensor(0)
                rows = (row + steps).clamp(self._firsts[episode], self._ends[episode] - 1)
                values = torch.cat([values, self._own[key][rows]], dim=-1)
            presented[key] = values
            presented[MASKS[key]] = torch.arange(values.shape[-1]) < (shared_width if is_human else values.shape[-1])
        return presented
