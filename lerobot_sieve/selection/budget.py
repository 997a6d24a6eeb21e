"""Which episodes a budget, the pins and the exclusions keep of a ranking. None of them changes the ranking.

The report applies the same rule as its reader decides, in report/assets/selection/decisions.js.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lerobot_sieve.dataset.episodes import Dataset
from lerobot_sieve.selection.choices import Choices
from lerobot_sieve.selection.ranking.ranking import Ranking, moved_to_front
from lerobot_sieve.selection.settings import SelectSettings
from lerobot_sieve.selection.trimming.trim import Trimming

DEFAULT_KEEP = 0.5  # Of the methods that find no faults. The paper's headline result is for half the data.
ROUNDING_SLACK = 1e-6  # In frames. Without it, 0.29 of 100 frames would be less than 29.


@dataclass(frozen=True, kw_only=True)
class Budgeting:
    settings: SelectSettings
    choices: Choices
    trimming: Trimming
    ranking: Ranking

    @cached_property
    def is_kept(self) -> np.ndarray:
        """(episodes,): the pinned ones, and then the best that are not excluded.

        At least one is kept, unless auto finds that nothing matches a target.
        """
        count = self.count
        if count is None:
            count = int((self.ranking.is_wanted | self._is_pinned)[self._queue].sum())
        least = 0 if self.count is None and self.ranking.wanted is not None else 1
        is_kept = np.zeros(len(self.ranking.order), bool)
        is_kept[self._queue[: max(count, self._is_pinned.sum(), least)]] = True
        return is_kept

    @cached_property
    def count(self) -> int | None:
        """None for auto. A share is of all the ranked episodes, so another takes the place of an excluded one."""
        settings = self.settings
        if settings.is_auto:
            return None
        if settings.keep_episodes is not None:
            return settings.keep_episodes
        if settings.keep_frames is not None:
            whole = self.trimming.whole
            trimmed_lengths = np.array([self.trimming.fitted(episode).length for episode in whole.episodes])
            frames_so_far = np.cumsum(trimmed_lengths[self._queue])
            allowed_frames = settings.keep_frames * whole.lengths.sum() + ROUNDING_SLACK
            return int(np.searchsorted(frames_so_far, allowed_frames, side="right"))
        share = settings.keep if isinstance(settings.keep, float) else DEFAULT_KEEP
        return int(share * len(self.ranking.order) + 0.5)  # A half rounds up, where `round` goes to the even number.

    @cached_property
    def _queue(self) -> np.ndarray:
        """The episodes that are not excluded, in the order in which a budget takes them."""
        is_excluded = _is_among(self.trimming.whole, self.choices.excluded)
        allowed = self.ranking.order[~is_excluded[self.ranking.order]]
        return moved_to_front(allowed, np.flatnonzero(self._is_pinned))

    @cached_property
    def _is_pinned(self) -> np.ndarray:
        return _is_among(self.trimming.whole, self.choices.pinned)


def _is_among(dataset: Dataset, indices: set[int]) -> np.ndarray:
    return np.array([episode.index in indices for episode in dataset.episodes])
