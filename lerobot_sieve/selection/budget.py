"""Where a budget cuts a ranking."""

import numpy as np

from lerobot_sieve.dataset.episodes import Dataset
from lerobot_sieve.selection.eligibility import pinned_positions
from lerobot_sieve.selection.ranking.ranking import Ranking
from lerobot_sieve.selection.settings import SelectSettings

DEFAULT_KEEP = 0.5  # The paper's headline result is for half the data.
ROUNDING_SLACK = 1e-6  # In frames. Without it, 0.29 of 100 frames would be less than 29.


def kept_count(settings: SelectSettings, ranked: Dataset, ranking: Ranking) -> int:
    """How many episodes from the top of the ranking are kept: at least one, and all that are pinned."""
    asked = _asked_count(settings, ranked.lengths[ranking.order])
    fewest = max(1, len(pinned_positions(ranked, settings)))
    return min(max(asked, fewest), len(ranking.order))


def _asked_count(settings: SelectSettings, lengths_in_order: np.ndarray) -> int:
    if settings.keep_episodes is not None:
        return settings.keep_episodes
    if settings.keep_frames is not None:
        frames_so_far = np.cumsum(lengths_in_order)
        allowed_frames = settings.keep_frames * frames_so_far[-1] + ROUNDING_SLACK
        return int(np.searchsorted(frames_so_far, allowed_frames, side="right"))
    share = settings.keep or DEFAULT_KEEP
    return int(share * len(lengths_in_order) + 0.5)  # A half rounds up, where `round` would go to the even number.
