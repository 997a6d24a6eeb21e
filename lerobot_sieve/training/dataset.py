"""Present a mix to a trainer."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset

from lerobot_sieve.dataset.mix_columns import MASKS
from lerobot_sieve.dataset.recipes import DATASET_RECIPE, MixRecipe, read_recipe
from lerobot_sieve.mixing.clips import draw_weights
from lerobot_sieve.mixing.settings import values_in
from lerobot_sieve.training.mix_rows import OwnValues, read_mix_rows

# One frame, by column. Whatever else the reader puts in it, such as the task's text, is passed on untouched.
Item = dict[str, Tensor]
# A LeRobotDataset, a datasets.Dataset, a list of dicts or the like. They have no base class in common.
Reader = Any


class MixDataset(Dataset[Item]):
    """Wraps any map-style reader of a mix whose items have `index`, `action` and `observation.state`.

    Items come out in the joined layout, whichever was written: the shared values, then the robot's own, with
    `sieve.action_mask` and `sieve.state_mask` true where a value is real. What is masked is set to the robot's mean.

    Args:
        dataset: The reader, such as a LeRobotDataset. If it has `episodes`, it is taken to hold only those.
        root: The mix's folder. Unset, `dataset.root`.
        offsets: For either column, the frames that an item stacks, counted from its own. Unset, a chunk that starts
            at its own frame.
        joined: False gives the shared values alone.

    Attributes:
        dataset: The reader.
        recipe: How the mix was made, as in its `meta/sieve/recipe.json`.

    Raises:
        SieveError: The folder is not a mix.
    """

    def __init__(
        self,
        dataset: Reader,
        root: str | Path | None = None,
        offsets: Mapping[str, Sequence[int]] | None = None,
        joined: bool = True,
    ) -> None:
        folder = Path(root or dataset.root)
        self.dataset = dataset
        self.recipe: MixRecipe = read_recipe(folder / DATASET_RECIPE, ("mix",), "Make a mix with `lerobot-sieve mix`.")
        self._offsets = {key: torch.tensor(list(steps)) for key, steps in (offsets or {}).items()}
        self._rows = read_mix_rows(folder, self.recipe["shared_widths"], joined)

        self._item_rows = np.arange(len(self._rows.indices))  # The row of the mix that each item is.
        chosen_episodes = getattr(dataset, "episodes", None)
        if chosen_episodes is not None:
            self._item_rows = np.flatnonzero(np.isin(self._rows.episode_indices, chosen_episodes))

    def __len__(self) -> int:
        return len(self.dataset)

    def __getitem__(self, at: int) -> Item:
        """The reader's item at this position, with its action and state joined, and their masks added."""
        return self._presented(self.dataset[at])

    def __getitems__(self, positions: list[int]) -> list[Item]:
        """torch's DataLoader calls this for a batch, which some readers fetch faster at once."""
        if hasattr(self.dataset, "__getitems__"):
            items = self.dataset.__getitems__(positions)
        else:
            items = [self.dataset[at] for at in positions]
        return [self._presented(item) for item in items]

    def weights(
        self,
        chunk_size: int | None = None,
        human_share: float | None = None,
        max_repeats: float | None = None,
        drop_n_first_frames: int = 0,
        drop_n_last_frames: int = 0,
    ) -> np.ndarray:
        """How often to draw each item, for `WeightedSampler`.

        Args:
            chunk_size: The frames that the policy predicts at once. A human frame whose chunk would run off its clip
                gets no weight. Unset, it is the one that the mix was written with.
            human_share: The share of the draws that go to humans, from 0 to 1. Unset, it is the mix's too.
            max_repeats: How many times as often as a robot's frame a human one may be drawn. If that does not allow
                `human_share`, humans get less. Unset, it is the mix's too.
            drop_n_first_frames: How many frames at the start of each episode get no weight.
            drop_n_last_frames: Likewise, at its end.

        Returns:
            (items,), with a mean of 1.
        """
        settings = values_in(self.recipe["settings"])
        frames_left = self._rows.frames_left[self._item_rows]
        frames_before = self._rows.episode_lengths[self._item_rows] - frames_left
        is_drawn = (frames_before >= drop_n_first_frames) & (frames_left > drop_n_last_frames)
        return draw_weights(
            quality=self._rows.quality[self._item_rows] * is_drawn,
            is_human=self.is_human,
            frames_left=frames_left,
            chunk_size=chunk_size or settings["chunk_size"],
            human_share=settings["human_share"] if human_share is None else human_share,
            max_repeats=max_repeats or settings["max_repeats"],
        )

    @property
    def is_human(self) -> np.ndarray:
        """(items,)"""
        return self._rows.is_human[self._item_rows]

    def share_holding(self, chunk_size: int) -> float:
        """How much of the human data a policy with this chunk can use.

        Args:
            chunk_size: The frames that the policy predicts at once.

        Returns:
            The share of the human frames that lie in clips at least that long. It is 1 if there are none.
        """
        human_rows = self._item_rows[self._rows.is_human[self._item_rows]]
        if not len(human_rows):
            return 1.0
        return float(np.mean(self._rows.episode_lengths[human_rows] >= chunk_size))

    def stats(self, key: str) -> dict[str, np.ndarray]:
        """The statistics of a column as it is presented, for normalising it. Masked values are not counted.

        Args:
            key: `action` or `observation.state`.

        Returns:
            `mean`, `std`, `min`, `max` and quantiles such as `q01`, each with a number for each value, and `count`.
        """
        return {name: np.array(numbers) for name, numbers in self._rows.columns[key].stats.items()}

    def names(self, key: str) -> list[str]:
        """What the values of a column are, as it is presented.

        Args:
            key: `action` or `observation.state`.

        Returns:
            A name for each value, in order.
        """
        return list(self._rows.columns[key].names)

    def _presented(self, item: Item) -> Item:
        row = int(np.searchsorted(self._rows.indices, int(item["index"])))
        presented = dict(item)
        for key, column in self._rows.columns.items():
            shared = torch.as_tensor(item[key])[..., : column.shared_width]
            values = shared
            if column.own is not None:
                values = torch.cat([shared, self._own_values(key, column.own, row, shared)], dim=-1)
            is_real = torch.ones(values.shape[-1], dtype=torch.bool)
            if self._rows.is_human[row]:
                is_real[column.shared_width :] = False
            presented[key] = values
            presented[MASKS[key]] = is_real
        return presented

    def _own_values(self, key: str, own: OwnValues, row: int, shared: Tensor) -> Tensor:
        """For the same frames as `shared`, which is (width,) or (frames, width)."""
        if self._rows.is_human[row]:
            return own.mean.expand(*shared.shape[:-1], -1)
        if shared.ndim == 1:
            return own.values[row]
        offsets = self._offsets.get(key, torch.arange(len(shared)))
        episode = self._rows.episode_around(row)
        return own.values[(row + offsets).clamp(episode[0], episode[-1])]  # lerobot pads a chunk in the same way.
