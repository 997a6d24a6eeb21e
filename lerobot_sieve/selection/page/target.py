"""With --like, the target's episodes, which the page plays beside their matches."""

from pathlib import Path

import numpy as np

from lerobot_sieve.selection.like.likeness import Likeness
from lerobot_sieve.selection.page.attention import Attention
from lerobot_sieve.selection.page.videos import embedded_videos
from lerobot_sieve.selection.ranking.ranking import Ranking
from lerobot_sieve.selection.summary import likeness_lines
from lerobot_sieve.support.json_types import JsonObject

SHARE_OF_ROOM = 0.4  # For video. Unlike the sources', the target's own files are never played. Chosen by hand.


def target(likeness: Likeness, ranking: Ranking) -> JsonObject:
    """The target's episodes are known by their position."""
    takes = likeness.target.takes
    fps = likeness.target.whole.fps
    return {
        "name": likeness.name,
        "lines": list(likeness_lines(likeness, int(ranking.is_wanted.sum()))),
        "nearest": likeness.nearest.tolist(),
        "index": [take.episode.index for take in takes],
        "keptFromSeconds": [round(take.stretches[0].start / fps, 3) for take in takes],
        "lastSeconds": [round((take.episode.length - 1) / fps, 3) for take in takes],
    }


def target_videos(likeness: Likeness, ranking: Ranking, room: int, cache_dir: Path | None) -> JsonObject:
    """Those whose matches rank best come first."""
    shown = list(dict.fromkeys(likeness.nearest[ranking.order].tolist()))
    attention = Attention(shown=shown, urgent=set(shown), peers=np.zeros(0, int))
    return embedded_videos(likeness.target.whole, attention, int(SHARE_OF_ROOM * room), cache_dir)
