"""From described segments to a full ranking, by either method."""

from dataclasses import replace

import numpy as np

from lerobot_sieve.selection.faults.gait import Gait
from lerobot_sieve.selection.ranking.neighbourhoods import looks_of, main_directions, neighbourhoods, stand_ins
from lerobot_sieve.selection.ranking.paper import rank_as_published
from lerobot_sieve.selection.ranking.ranking import Ranking, pinned_first
from lerobot_sieve.selection.ranking.segments import Segments
from lerobot_sieve.selection.ranking.sieve import rank_by_sieve
from lerobot_sieve.selection.settings import SelectSettings


def decide(
    segments: Segments,
    gait: Gait,
    tasks: np.ndarray,
    pinned: np.ndarray,
    settings: SelectSettings,
) -> Ranking:
    looks, paths = looks_of(segments), gait.paths.reshape(len(tasks), -1)
    points = np.hstack([part / (np.sqrt(part.var(0).sum()) or 1) for part in (looks, paths)])
    parts = neighbourhoods(tasks, points)
    if settings.method == "paper":
        ranking = rank_as_published(segments, settings.paper, settings.seed)
    else:
        ranking = rank_by_sieve(segments, gait, tasks, parts)
    ranking = replace(ranking, order=pinned_first(ranking.order, pinned))
    return replace(
        ranking, places=points @ main_directions(points, 2), stand_ins=stand_ins(parts, points, ranking.ranks)
    )
