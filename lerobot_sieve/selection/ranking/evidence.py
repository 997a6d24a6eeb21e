"""What sieve and paper share: the evidence that they rank on, and the steps after they have chosen an order."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from lerobot_sieve.selection.cutting.movement import Movement
from lerobot_sieve.selection.faults.screening.screen import Screening
from lerobot_sieve.selection.geometry import main_directions
from lerobot_sieve.selection.paths import Paths, paths_of
from lerobot_sieve.selection.ranking.nearest import nearest_better
from lerobot_sieve.selection.ranking.neighbourhoods import neighbourhoods_of
from lerobot_sieve.selection.ranking.ranker import Candidates
from lerobot_sieve.selection.ranking.ranking import Ranking
from lerobot_sieve.selection.ranking.segments import Segments, reduced_segments
from lerobot_sieve.selection.sources.lighting import end_looks_in_one_scene, other_scenes, segments_in_one_scene
from lerobot_sieve.support.progress import say
from lerobot_sieve.support.threads import single_threaded_algebra

LOOK_WIDTH = 32  # How many of a segment's principal components count toward its episode's look. Set by hand.


@dataclass(frozen=True, kw_only=True)
class Evidence:
    segments: Segments
    movement: Movement
    paths: Paths
    screening: Screening
    end_looks: np.ndarray  # See Description.
    models: np.ndarray  # The episodes that passed screening, from which all is learnt. If none did, all of them.
    tasks: np.ndarray  # (episodes,)
    looks: np.ndarray  # (episodes, width): the first and last segments, so that the number of cuts does not show.
    looks_as_filmed: np.ndarray  # The same, with each sitting's lighting and background left in.
    sources: np.ndarray  # (episodes,)
    points: np.ndarray  # (episodes, width): the look and the path together, with equal weight.
    neighbourhoods: list[np.ndarray]  # The episodes of each. Together they are the models.


def rank_on_evidence(candidates: Candidates, method: Callable[[Evidence], Ranking]) -> tuple[Ranking, Evidence]:
    say(f"Ranking {len(candidates.dataset.episodes)} episodes.")
    with single_threaded_algebra():
        evidence = _evidence(candidates)
        ranking = method(evidence)
        ranking = replace(
            ranking,
            map_points=evidence.points @ main_directions(evidence.points, 2),
            nearest_better=nearest_better(evidence.neighbourhoods, evidence.points, ranking.ranks),
        )
    return ranking, evidence


def _evidence(candidates: Candidates) -> Evidence:
    description = candidates.description
    assert description is not None
    movement = description.movement
    has_passed = description.screening.has_passed
    models = np.flatnonzero(has_passed if has_passed.any() else ~has_passed)
    segments = reduced_segments(description.features, movement.segment_starts, models)
    paths = paths_of(movement, models)
    looks_as_filmed = _looks(segments)
    end_looks = description.end_looks
    sources = description.source_numbers
    if sources.any() and "motion" not in description.described_by:
        scenes = list(other_scenes(sources, candidates.tasks, looks_as_filmed, paths.flat, models))
        segments = segments_in_one_scene(segments, scenes)
        end_looks = end_looks_in_one_scene(end_looks, scenes)
    looks = _looks(segments)
    points = np.hstack([_with_unit_spread(looks, models), _with_unit_spread(paths.flat, models)])
    return Evidence(
        segments=segments,
        movement=movement,
        paths=paths,
        screening=description.screening,
        end_looks=end_looks,
        models=models,
        tasks=candidates.tasks,
        looks=looks,
        looks_as_filmed=looks_as_filmed,
        sources=sources,
        points=points,
        neighbourhoods=[models[members] for members in neighbourhoods_of(candidates.tasks[models], points[models])],
    )


def _looks(segments: Segments) -> np.ndarray:
    main_components = segments.vectors[:, :LOOK_WIDTH]
    return np.hstack([main_components[segments.firsts], main_components[segments.lasts]])


def _with_unit_spread(points: np.ndarray, models: np.ndarray) -> np.ndarray:
    spread = np.sqrt(points[models].var(0).sum())
    return points / (spread or 1)
