"""What sieve and paper share: the evidence that they rank on, and the steps after they have chosen an order."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from lerobot_sieve.selection.faults.summary import MovementSummary, summarise
from lerobot_sieve.selection.ranking.geometry import main_directions
from lerobot_sieve.selection.ranking.nearest import nearest_better
from lerobot_sieve.selection.ranking.neighbourhoods import neighbourhoods_of
from lerobot_sieve.selection.ranking.ranker import Candidates
from lerobot_sieve.selection.ranking.ranking import Ranking, moved_to_front
from lerobot_sieve.selection.ranking.segments import Segments, reduced_segments
from lerobot_sieve.support.progress import say
from lerobot_sieve.support.threads import single_threaded_algebra

LOOK_WIDTH = 32  # How many of a segment's principal components count toward its episode's look. Set by hand.


@dataclass(frozen=True, kw_only=True)
class Evidence:
    segments: Segments
    summary: MovementSummary
    tasks: np.ndarray  # (episodes,)
    looks: np.ndarray  # (episodes, width): the first and last segments, so that the number of cuts does not show.
    points: np.ndarray  # (episodes, width): the look and the path together, with equal weight.
    neighbourhoods: list[np.ndarray]  # The episodes of each.


def rank_on_evidence(candidates: Candidates, method: Callable[[Evidence], Ranking]) -> Ranking:
    assert candidates.description is not None
    movement = candidates.description.movement
    say(f"Ranking {len(candidates.dataset.episodes)} episodes.")
    with single_threaded_algebra():
        segments = reduced_segments(candidates.description.features, movement.segment_starts)
        summary = summarise(
            positions=movement.positions, commands=movement.commands, starts=movement.starts, flips=movement.flips
        )
        evidence = _evidence(segments, summary, candidates.tasks)
        ranking = method(evidence)
        ranking = replace(ranking, order=moved_to_front(ranking.order, candidates.pinned))
        return replace(
            ranking,
            map_points=evidence.points @ main_directions(evidence.points, 2),
            nearest_better=nearest_better(evidence.neighbourhoods, evidence.points, ranking.ranks),
        )


def _evidence(segments: Segments, summary: MovementSummary, tasks: np.ndarray) -> Evidence:
    main_components = segments.vectors[:, :LOOK_WIDTH]
    looks = np.hstack([main_components[segments.firsts], main_components[segments.lasts]])
    points = np.hstack([_with_unit_spread(looks), _with_unit_spread(summary.flat_paths)])
    return Evidence(
        segments=segments,
        summary=summary,
        tasks=tasks,
        looks=looks,
        points=points,
        neighbourhoods=neighbourhoods_of(tasks, points),
    )


def _with_unit_spread(points: np.ndarray) -> np.ndarray:
    spread = np.sqrt(points.var(0).sum())
    return points / (spread or 1)
