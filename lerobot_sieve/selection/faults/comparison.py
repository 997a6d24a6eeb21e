"""The episodes of one neighbourhood, each beside its peers: what every fault check is given."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lerobot_sieve.selection.faults.path_gaps import PathGaps, path_gaps
from lerobot_sieve.selection.faults.summary import MovementSummary

DEVIATIONS_PER_MEDIAN = 1.48  # A normal distribution's standard deviation, over its median absolute deviation.
RATIO_PADDING = 0.02  # Of the mean. It keeps the ratio of two values near zero close to 1. Set by hand.


@dataclass(frozen=True, kw_only=True)
class Comparison:
    """Its methods take and give one number for each episode."""

    summary: MovementSummary
    circles: np.ndarray  # (episodes, circle size); see peers.py.
    peers: np.ndarray  # (episodes, peers)
    is_sound: np.ndarray  # (episodes,), as far as is known yet.

    @cached_property
    def path_gaps(self) -> PathGaps:
        return path_gaps(self.summary, self.peers)

    @cached_property
    def travel_ratio(self) -> np.ndarray:
        return self.ratio_to_peers(self.summary.travel)

    @cached_property
    def length_ratio(self) -> np.ndarray:
        return self.ratio_to_peers(self.summary.lengths)

    @property
    def rare_start_leeway(self) -> np.ndarray:
        """A start that few others share takes a longer or shorter way, and that is no fault."""
        return self.path_gaps.on_the_way.explained

    def ratio_to_peers(self, values: np.ndarray) -> np.ndarray:
        padded = values + RATIO_PADDING * values.mean() + 1e-9
        return padded / np.median(padded[self.peers], axis=1)

    def excess_over_peers(self, values: np.ndarray) -> np.ndarray:
        return values - np.median(values[self.peers], axis=1)

    def in_spreads(self, excess: np.ndarray, min_spread: float | np.ndarray) -> np.ndarray:
        """Measure an excess in spreads: standard deviations, of a kind that the faulty episodes do not inflate.

        Args:
            excess: Zero where an episode is like its peers, and larger where it is worse.
            min_spread: However alike the episodes are, an excess this small is ordinary.
        """
        spread = DEVIATIONS_PER_MEDIAN * np.median(np.abs(excess[self.is_sound]))
        return excess.clip(0) / np.maximum(min_spread, spread)
