"""Where a budget cuts a ranking."""

import numpy as np

from lerobot_sieve.selection.eligibility import pinned_positions
from lerobot_sieve.selection.ranking.ranking import Ranking
from lerobot_sieve.selection.settings import SelectSettings
from lerobot_sieve.selection.trimming.trim import Trimming

DEFAULT_KEEP = 0.5  # Of the methods that find no faults. The paper's headline result is for half the data.
ROUNDING_SLACK = 1e-6  # In frames. Without it, 0.29 of 100 frames would be less than 29.


def kept_count(settings: SelectSettings, trimming: Trimming, ranking: Ranking) -> int:
    """How many episodes from the top of the ranking are kept: at least one, and all that are pinned."""
    asked = _asked_count(settings, trimming, ranking)
    fewest = max(1, len(pinned_positions(trimming.whole, settings)))
    return min(max(asked, fewest), len(ranking.order))


def _asked_count(settings: SelectSettings, trimming: Trimming, ranking: Ranking) -> int:
    if settings.is_auto:
        is_kept = ranking.is_worthy.copy()
        is_kept[pinned_positions(trimming.whole, settings)] = True
        return int(is_kept.sum())
    if settings.keep_episodes is not None:
        return settings.keep_episodes
    if settings.keep_frames is not None:
        trimmed_lengths = np.array([trimming.fitted(episode).length for episode in trimming.whole.episodes])
        frames_so_far = np.cumsum(trimmed_lengths[ranking.order])
        allowed_frames = settings.keep_frames * trimming.whole.lengths.sum() + ROUNDING_SLACK
        return int(np.searchsorted(frames_so_far, allowed_frames, side="right"))
    share = settings.keep if isinstance(settings.keep, float) else DEFAULT_KEEP
    return int(share * len(ranking.order) + 0.5)  # A half rounds up, where `round` would go to the even number.
