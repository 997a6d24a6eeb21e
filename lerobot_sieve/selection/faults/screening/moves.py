"""How far the robot moves between some frames, and which of its moves usually have a given effect."""

from dataclasses import dataclass

import numpy as np

from lerobot_sieve.selection.joints.tolerances import Tolerances

CLEAR_MOVE = 5  # In tolerances, which is a tenth of a quiet joint's usual range.


@dataclass(frozen=True, slots=True)
class Run:
    """Of consecutive steps, of which step i leads from sampled frame i to the next."""

    first: int
    end: int

    def __len__(self) -> int:
        return self.end - self.first


def moves_between(values: np.ndarray, rows: np.ndarray, tolerances: Tolerances) -> np.ndarray:
    """(rows - 1, channels), in tolerances. A rate counts by its mean, and any other value by its change."""
    sums = np.add.reduceat(values[: rows[-1]], rows[:-1], axis=0) if len(rows) > 1 else values[:0]
    means = sums / np.diff(rows)[:, None]
    changes = np.diff(values[rows], axis=0)
    return np.abs(np.where(tolerances.is_rate, means, changes)) / tolerances.sizes


def share_with_effect(moves: np.ndarray, has_effect: np.ndarray) -> np.ndarray:
    """(channels,): of the steps in which each moves clearly, the share that have the effect. 0 if there is none."""
    is_clear = moves >= CLEAR_MOVE
    return (is_clear & has_effect[:, None]).sum(axis=0) / is_clear.sum(axis=0).clip(min=1)


def worst_run(is_in_run: np.ndarray, amounts: np.ndarray) -> tuple[Run, float]:
    """Of the runs of true steps, the one whose amounts add up to most, with that total."""
    bounds = np.flatnonzero(np.diff(is_in_run, prepend=False, append=False)).reshape(-1, 2)
    totals = [float(amounts[first:end].sum()) for first, end in bounds]
    if not totals:
        return Run(0, 0), 0
    worst = int(np.argmax(totals))
    return Run(*bounds[worst].tolist()), totals[worst]
