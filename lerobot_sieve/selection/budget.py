"""Which episodes a budget, the pins and the exclusions keep of a ranking. None of them changes the ranking.

The report applies the same rule as its reader decides, in report/assets/selection/decisions.js.
"""

import numpy as np

from lerobot_sieve.dataset.episodes import Dataset
from lerobot_sieve.selection.ranking.ranking import Ranking, moved_to_front
from lerobot_sieve.selection.settings import SelectSettings
from lerobot_sieve.selection.trimming.trim import Trimming

DEFAULT_KEEP = 0.5  # Of the methods that find no faults. The paper's headline result is for half the data.
ROUNDING_SLACK = 1e-6  # In frames. Without it, 0.29 of 100 frames would be less than 29.


def kept_mask(settings: SelectSettings, trimming: Trimming, ranking: Ranking) -> np.ndarray:
    """(episodes,): the pinned ones, and then the best that are not excluded. At least one is kept."""
    is_pinned = _is_among(trimming.whole, settings.pinned)
    queue = _queue(settings, trimming, ranking)
    count = budget_in_episodes(settings, trimming, ranking)
    if count is None:
        count = int((ranking.is_worthy | is_pinned)[queue].sum())
    is_kept = np.zeros(len(ranking.order), bool)
    is_kept[queue[: max(count, is_pinned.sum(), 1)]] = True
    return is_kept


def budget_in_episodes(settings: SelectSettings, trimming: Trimming, ranking: Ranking) -> int | None:
    """None for auto. A share is of all the ranked episodes, so another takes the place of one that is excluded."""
    if settings.is_auto:
        return None
    if settings.keep_episodes is not None:
        return settings.keep_episodes
    if settings.keep_frames is not None:
        trimmed_lengths = np.array([trimming.fitted(episode).length for episode in trimming.whole.episodes])
        frames_so_far = np.cumsum(trimmed_lengths[_queue(settings, trimming, ranking)])
        allowed_frames = settings.keep_frames * trimming.whole.lengths.sum() + ROUNDING_SLACK
        return int(np.searchsorted(frames_so_far, allowed_frames, side="right"))
    share = settings.keep if isinstance(settings.keep, float) else DEFAULT_KEEP
    return int(share * len(ranking.order) + 0.5)  # A half rounds up, where `round` would go to the even number.


def _queue(settings: SelectSettings, trimming: Trimming, ranking: Ranking) -> np.ndarray:
    """The episodes that are not excluded, in the order in which a budget takes them."""
    is_excluded = _is_among(trimming.whole, settings.excluded)
    allowed = ranking.order[~is_excluded[ranking.order]]
    return moved_to_front(allowed, np.flatnonzero(_is_among(trimming.whole, settings.pinned)))


def _is_among(dataset: Dataset, indices: set[int]) -> np.ndarray:
    return np.array([episode.index in indices for episode in dataset.episodes])
