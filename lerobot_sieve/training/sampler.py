"""Draw rows by weight."""

from collections.abc import Iterator, Mapping
from math import ceil

import numpy as np
from numpy.typing import ArrayLike
from torch.utils.data import Sampler

ROWS_PER_BLOCK = 65536  # A whole epoch of Python ints could take gigabytes. This many take under 3 MB.


class WeightedSampler(Sampler[int]):
    """Seeded, resumable, shared between processes, and not limited to 2^24 rows as torch's own is.

    An epoch takes evenly spaced points along the summed weights, from a random offset, and shuffles them. So each
    row, and any stretch of rows, gets its share of an epoch to within one draw.

    Args:
        weights: A finite, non-negative number for each row, such as `MixDataset.weights()` gives.
        seed: Every process must be given the same one.
        rank: This process's number, from 0.
        world_size: The number of processes that share each epoch.
        num_samples: The draws in an epoch, over all processes, rounded up so that each gets as many. Unset, it is the
            number of rows that have any weight.

    Raises:
        ValueError: The weights are not such numbers or are all zero, or the rank is out of range.
    """

    def __init__(
        self, weights: ArrayLike, seed: int = 0, rank: int = 0, world_size: int = 1, num_samples: int | None = None
    ) -> None:
        values = np.asarray(weights, float)
        if values.ndim != 1 or not np.isfinite(values).all() or (values < 0).any() or not values.any():
            raise ValueError("weights must be one finite, non-negative number for each row, and not all zero")
        if not 0 <= rank < world_size:
            raise ValueError(f"rank {rank} is not among {world_size} processes")
        self.seed = seed
        self.rank = rank
        self.world_size = world_size
        weighted_rows = np.flatnonzero(values)
        self._summed_weights = np.cumsum(values)
        self._last_weighted_row = int(weighted_rows[-1])
        self._draws_per_process = ceil((num_samples or len(weighted_rows)) / world_size)
        self._epoch = 0
        self._start = 0

    def __len__(self) -> int:
        """The draws that this process gets in an epoch."""
        return self._draws_per_process

    def __iter__(self) -> Iterator[int]:
        """Each pass is a new epoch, whether or not `set_epoch` is called."""
        own_rows = self._epoch_rows()[self.rank :: self.world_size]
        remaining = own_rows[self._start :]
        self._epoch += 1
        self._start = 0
        return _as_ints(remaining)

    def set_epoch(self, epoch: int) -> None:
        """Choose which draws the next pass gives.

        Args:
            epoch: Its number, from 0. The same seed and epoch always give the same draws.
        """
        self._epoch = epoch

    def state_dict(self) -> dict[str, int]:
        """Where the next pass begins. Progress within a pass is not followed.

        Returns:
            Its `epoch`, and the `start_index` among this process's draws.
        """
        return {"epoch": self._epoch, "start_index": self._start}

    def load_state_dict(self, state: Mapping[str, int]) -> None:
        """Resume.

        Args:
            state: The `epoch` of the next pass, and as `start_index` how many of this process's draws it skips.
        """
        self._epoch = state["epoch"]
        self._start = state["start_index"]

    def _epoch_rows(self) -> np.ndarray:
        """The draws of all processes."""
        rng = np.random.default_rng([self.seed, self._epoch])
        count = self._draws_per_process * self.world_size
        spacing = self._summed_weights[-1] / count
        points = (np.arange(count) + rng.random()) * spacing
        rows = np.searchsorted(self._summed_weights, points, side="right")
        rows = rows.clip(max=self._last_weighted_row)  # Rounding can put the last point past the total.
        rng.shuffle(rows)
        return rows


def _as_ints(rows: np.ndarray) -> Iterator[int]:
    for first in range(0, len(rows), ROWS_PER_BLOCK):
        yield from rows[first : first + ROWS_PER_BLOCK].tolist()
