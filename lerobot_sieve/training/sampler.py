"""Draw rows by weight."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike
from torch.utils.data import Sampler

INDICES_PER_BLOCK = 65536


class WeightedSampler(Sampler[int]):
    """Seeded, resumable, shared between processes, and not limited to 2^24 rows as torch's own is.

    An epoch takes evenly spaced points along the summed weights, from a random offset, and shuffles them. So each
    row, and any stretch of rows, gets its share of an epoch to within one draw.
    """

    def __init__(
        self, weights: ArrayLike, seed: int = 0, rank: int = 0, world_size: int = 1, num_samples: int | None = None
    ) -> None:
        values = np.asarray(weights, float)
        if values.ndim != 1 or not np.isfinite(values).all() or (values < 0).any() or not values.any():
            raise ValueError("weights must be one finite, non-negative number for each row, and not all zero")
        if not 0 <= rank < world_size:
            raise ValueError(f"rank {rank} is not among {world_size} processes")
        self._summed, self._last = np.cumsum(values), int(np.flatnonzero(values)[-1])
        self.seed, self.rank, self.world_size = seed, rank, world_size
        self._length = -(-(num_samples or np.count_nonzero(values)) // world_size)
        self._epoch = self._start = 0

    def __len__(self) -> int:
        return int(self._length)

    def __iter__(self) -> Iterator[int]:
        """Each pass is a new epoch, whether or not `set_epoch` is called."""
        rng, count = np.random.default_rng([self.seed, self._epoch]), self._length * self.world_size
        points = (np.arange(count) + rng.random()) * (self._summed[-1] / count)
        rows = np.searchsorted(self._summed, points, side="right").clip(max=self._last)
        rng.shuffle(rows)
        own = rows[self.rank :: self.world_size][self._start :]
        self._epoch, self._start = self._epoch + 1, 0
        return (
            row for at in range(0, len(own), INDICES_PER_BLOCK) for row in own[at : at + INDICES_PER_BLOCK].tolist()
        )

    def set_epoch(self, epoch: int) -> None:
        self._epoch = epoch

    def state_dict(self) -> dict[str, int]:
        return {"epoch": self._epoch, "start_index": self._start}

    def load_state_dict(self, state: dict[str, int]) -> None:
        self._epoch, self._start = state["epoch"], state["start_index"]
