"""What sieve and paper found, for the page: patterns, verdicts, neighbours and the map."""

import numpy as np

from lerobot_sieve.selection.cutting.movement import Movement
from lerobot_sieve.selection.ranking.ranking import NO_EPISODE, Ranking
from lerobot_sieve.selection.verdicts import Assessment
from lerobot_sieve.support.arrays import evenly, numbered
from lerobot_sieve.support.json_types import JsonObject

# These were chosen by hand. They keep the page of 100,000 episodes within its size, as tests/test_report.py checks.
MAPPED_EPISODES = 20_000
MAX_EPISODES_WITH_NEAREST = 150_000

MAP_SIZE = 1000  # As in diagnostics.js.


def structure(ranking: Ranking, movement: Movement) -> JsonObject:
    """Each distinct pattern is listed once, and episodes give its number."""
    starts = movement.segment_starts
    _, first_of_each_bucket = np.unique(ranking.buckets, return_index=True)
    return {
        "bucket": ranking.buckets.tolist(),
        "patterns": [ranking.primitives[starts[at] : starts[at + 1]].tolist() for at in first_of_each_bucket],
        "reliability": _reliability_in_percent(ranking),
        "standIns": _nearest_better(ranking),
        "map": _map(ranking),
        "kCurve": ranking.k_curve.round(3).tolist(),
        "grippers": movement.grippers,
    }


def findings(assessments: list[Assessment]) -> JsonObject:
    """Each episode's level and the number of its words; and by position, the kind and the frames of each verdict."""
    words = [assessment.words for assessment in assessments]
    verdicts = {}
    for at, assessment in enumerate(assessments):
        if assessment.verdict is not None:
            verdicts[at] = [assessment.verdict.kind, assessment.verdict.start, assessment.verdict.end]
    return {
        "level": "".join(map(_level, assessments)),
        "words": list(dict.fromkeys(words)),
        "wordsAt": numbered(words).tolist(),
        "verdicts": verdicts,
    }


def _level(assessment: Assessment) -> str:
    """The first letter of fault, odd, copy, redundant or sound."""
    if assessment.verdict is not None:
        return "f" if assessment.verdict.is_sure else "o"
    if assessment.original is not None:
        return "c"
    return "r" if assessment.is_redundant else "s"


def _reliability_in_percent(ranking: Ranking) -> list[int] | None:
    if ranking.reliability is None:
        return None
    return np.rint(100 * ranking.reliability).astype(int).tolist()


def _nearest_better(ranking: Ranking) -> list[list[int]] | None:
    if len(ranking.order) > MAX_EPISODES_WITH_NEAREST:
        return None
    return [row[row != NO_EPISODE].tolist() for row in ranking.nearest_better]


def _map(ranking: Ranking) -> list[list[int]]:
    """Rows of a position, an x and a y."""
    mapped = evenly(len(ranking.order), MAPPED_EPISODES)
    from_corner = ranking.map_points[mapped] - ranking.map_points.min(0)
    scaled = np.rint(MAP_SIZE * from_corner / from_corner.max(0).clip(1e-9))
    return np.column_stack([mapped, scaled]).astype(int).tolist()
