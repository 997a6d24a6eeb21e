"""The episodes of one neighbourhood, each beside its peers: what every fault check is given."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lerobot_sieve.selection.faults.path_gaps import PathGaps, path_gaps
from lerobot_sieve.selection.faults.summary import MovementSummary

DEVIATIONS_PER_MEDIAN = 1.48  # A normal distribution's standard deviation, over its median absolute deviation.
MIN_ENDING_SPREAD = 0.01  # A share of how far the peers travel. Set by hand.
MIN_LOOK_SPREAD = 0.12  # Of the log of the ratio. Set by hand.
LOOK_NEIGHBOUR = 2  # Counting from 0.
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
        return path_gaps(self.summary.paths, self.peers)

    @cached_property
    def travel_ratio(self) -> np.ndarray:
        return self.ratio_to_peers(self.summary.paths.travel)

    @cached_property
    def length_ratio(self) -> np.ndarray:
        return self.ratio_to_peers(self.summary.lengths)

    @cached_property
    def ending_spreads(self) -> np.ndarray:
        """How much further than its peers each episode ends from the best blend of their paths."""
        gaps = self.path_gaps.at_the_end
        return self.in_spreads(self.excess_over_peers(gaps.to_blend), MIN_ENDING_SPREAD + gaps.allowance)

    @cached_property
    def last_look_spreads(self) -> np.ndarray:
        """How much rarer each episode's last picture is than its peers' are, beyond how much rarer its first one is."""
        first, last = (self._rarity(gaps) for gaps in (self.summary.first_look_gaps, self.summary.last_look_gaps))
        return self.in_spreads(last - first.clip(min=0), MIN_LOOK_SPREAD)

    def _rarity(self, gaps: np.ndarray) -> np.ndarray:
        """By the gap to a sound episode that is nearly the nearest, so that two alike faults do not hide each other."""
        to_sound = gaps.compress(self.is_sound, axis=1)
        place = np.minimum(LOOK_NEIGHBOUR + self.is_sound, to_sound.shape[1] - 1)  # A sound one is nearest itself.
        to_sound.partition(place.max(), axis=1)
        nearest_first = np.sort(to_sound[:, : place.max() + 1], axis=1)
        return np.log(self.ratio_to_peers(nearest_first[np.arange(len(gaps)), place]))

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
