"""What a check against peers is. The checks themselves are in checks/."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from lerobot_sieve.selection.faults.comparison import Comparison


@dataclass(frozen=True, kw_only=True)
class Finding:
    """Each array has an entry for each episode."""

    kind: str
    spreads: np.ndarray  # How much worse it is than its peers, or zero.
    is_sure: np.ndarray | bool = False  # Whether this alone makes a fault.
    frames: np.ndarray  # (episodes, 2): the start and the end of where it shows.
    wording: Callable[[int], str]  # Of the episode at a position. It must read well after "it".
    means_failure: bool = False  # Then a label of success overrules it.


class FaultCheck(Protocol):
    def check(self, comparison: Comparison) -> Finding:
        """Say how much worse than its peers each episode is, in one respect."""
