"""What sieve and paper share: the evidence that they rank on, and the steps after they have chosen an order."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from lerobot_sieve.encoders.settings import THUMBNAILS
from lerobot_sieve.encoders.thumbnails import without_lighting
from lerobot_sieve.selection.cutting.movement import Movement
from lerobot_sieve.selection.faults.screening.screen import Screening
from lerobot_sieve.selection.paths import Paths, paths_of
from lerobot_sieve.selection.ranking.nearest_lists import nearest_better
from lerobot_sieve.selection.ranking.neighbourhoods import neighbourhoods_of
from lerobot_sieve.selection.ranking.points import LOOK_WIDTH, Points, looks_of
from lerobot_sieve.selection.ranking.ranker import Candidates
from lerobot_sieve.selection.ranking.ranking import Ranking
from lerobot_sieve.selection.ranking.segments import PCA_WIDTH, Segments, reduced_segments
from lerobot_sieve.selection.sources.lighting import end_looks_in_one_scene, other_scenes, segments_in_one_scene
from lerobot_sieve.support.progress import say
from lerobot_sieve.support.text import counted
from lerobot_sieve.support.threads import single_threaded_algebra

MAX_SEGMENT_VALUES = 2**26  # 270 MB. It bounds the time and the memory, and was not tuned.


@dataclass(frozen=True, kw_only=True)
class Evidence:
    segments: Segments
    movement: Movement
    paths: Paths
    screening: Screening
    end_looks: np.ndarray  # See Description.
    models: np.ndarray  # The episodes that passed screening, from which all is learnt. If none did, all of them.
    tasks: np.ndarray  # (episodes,)
    looks_as_filmed: np.ndarray | None  # (episodes, width), if a sitting's lighting was taken out of the segments.
    first_thumbnails: np.ndarray  # (episodes, pixels), as filmed. There are none unless thumbnails are the features.
    sources: np.ndarray  # (episodes,)
    points: Points
    neighbourhoods: list[np.ndarray]  # The episodes of each. Together they are the models.

    def scenes_of(self, episodes: np.ndarray) -> np.ndarray | None:
        """(episodes, width): what peers are chosen by, or None if that is their looks.

        Sources may be filmed apart because they are of other tasks. And thumbnails show so plainly how an episode went
        that botched ones would be each other's peers, so of those only the first counts.
        """
        if self.first_thumbnails.size:
            return without_lighting(self.first_thumbnails[episodes])
        return None if self.looks_as_filmed is None else self.looks_as_filmed[episodes]


def rank_on_evidence(
    candidates: Candidates, method: Callable[[Evidence], Ranking], width: int = PCA_WIDTH
) -> tuple[Ranking, Evidence]:
    """`width` is how many principal components describe a segment."""
    say(f"Ranking {counted(len(candidates.dataset.episodes), 'episode')}.")
    with single_threaded_algebra():
        evidence = _evidence(candidates, width)
        ranking = method(evidence)
        ranking = replace(
            ranking,
            map_points=evidence.points.along_main_directions(np.arange(len(evidence.points)), 2),
            nearest_better=nearest_better(evidence.neighbourhoods, evidence.points, ranking.ranks),
        )
    return ranking, evidence


def _evidence(candidates: Candidates, width: int) -> Evidence:
    description = candidates.description
    assert description is not None
    movement = description.movement
    has_passed = description.screening.has_passed
    models = np.flatnonzero(has_passed if has_passed.any() else ~has_passed)
    segments = reduced_segments(description.features, movement.segment_starts, models, width)
    paths = paths_of(movement, models)
    looks_as_filmed = None
    end_looks = description.end_looks
    sources = description.source_numbers
    if sources.any() and "motion" not in description.described_by:
        looks_as_filmed = looks_of(segments, np.s_[:])
        scenes = list(other_scenes(sources, candidates.tasks, looks_as_filmed, paths.flat, models))
        segments = segments_in_one_scene(segments, scenes)
        end_looks = end_looks_in_one_scene(end_looks, scenes)
    points = Points.of(segments, paths, models)
    is_by_thumbnails = description.described_by.get("model") == THUMBNAILS
    return Evidence(
        segments=segments,
        movement=movement,
        paths=paths,
        screening=description.screening,
        end_looks=end_looks,
        models=models,
        tasks=candidates.tasks,
        looks_as_filmed=looks_as_filmed,
        first_thumbnails=description.end_looks[:, 0] if is_by_thumbnails else np.zeros(0),
        sources=sources,
        points=points,
        neighbourhoods=neighbourhoods_of(models, candidates.tasks, points),
    )


def affordable_width(candidates: Candidates) -> int:
    """The paper's number of components, or fewer for over 260,000 segments, down to those that make a look."""
    assert candidates.description is not None
    segment_count = candidates.description.movement.segment_starts[-1]
    return int(np.clip(MAX_SEGMENT_VALUES // segment_count, LOOK_WIDTH, PCA_WIDTH))
