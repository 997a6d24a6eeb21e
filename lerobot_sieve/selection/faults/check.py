"""What a fault check is. The checks themselves are in checks/."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from lerobot_sieve.selection.faults.comparison import Comparison


@dataclass(frozen=True, kw_only=True)
class Finding:
    spreads: np.ndarray  # (episodes,): how much worse each is than its peers, or zero.
    wording: Callable[[int], str]  # The fault of the episode at a position. It must read well after "though it".
    decisive_spreads: float = math.inf  # From here on this fault is the one named, even if another is larger.


class FaultCheck(Protocol):
    def check(self, comparison: Comparison) -> Finding:
        """Say how much worse than its peers each episode is, in one respect."""
