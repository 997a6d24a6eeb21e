"""Where a budget cuts a ranking."""

import numpy as np

from lerobot_sieve.selection.settings import SelectSettings

DEFAULT_KEEP = 0.5


def kept_count(settings: SelectSettings, ranked_lengths: np.ndarray, pinned_count: int) -> int:
    """At least one episode and all that are pinned, and at most all."""
    if settings.keep_frames is not None:
        frames = np.cumsum(ranked_lengths)
        count = int(np.searchsorted(frames, settings.keep_frames * frames[-1] + 1e-6, side="right"))
    elif settings.keep_episodes is not None:
        count = int(settings.keep_episodes)
    else:
        count = int((settings.keep or DEFAULT_KEEP) * len(ranked_lengths) + 0.5)
    return min(max(count, pinned_count, 1), len(ranked_lengths))
