"""What the report teaches about a dataset: its primitives, and what to record next."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from lerobot_sieve.encoders.segments import FRAMES_PER_SEGMENT, segment_frames
from lerobot_sieve.report.strips import strips
from lerobot_sieve.selection.cutting.movement import Movement
from lerobot_sieve.selection.decision import Decision
from lerobot_sieve.selection.describing import Description
from lerobot_sieve.selection.ranking.ranking import Ranking
from lerobot_sieve.support.arrays import members_of
from lerobot_sieve.support.json_types import JsonObject

# These were chosen by hand, for the page's layout and size.
PICTURED_PRIMITIVES = 24
CLIPS_PER_PRIMITIVE = 3
CLIP_HEIGHT = 84


@dataclass(frozen=True, kw_only=True)
class Example:
    """A segment that is shown for its primitive."""

    primitive: int
    position: int  # Of its episode.
    segment: int  # Within its episode.


def lessons(decision: Decision, description: Description) -> JsonObject:
    examples = _examples(decision.ranking, description.movement)
    camera = description.readable_camera
    if camera is None:
        return {"clips": []}
    clips = zip(examples, _clips(description, camera, examples, decision.settings.cache_dir), strict=True)
    return {"clips": [[example.primitive, example.position, clip] for example, clip in clips if clip]}


def _examples(ranking: Ranking, movement: Movement) -> list[Example]:
    """For each of the commonest primitives, its segments in the best-ranked episodes."""
    owners = np.repeat(np.arange(len(movement.cuts)), movement.segment_counts)
    commonest_first = sorted(members_of(ranking.primitives), key=len, reverse=True)
    examples = []
    for segments in commonest_first[:PICTURED_PRIMITIVES]:
        best_first = segments[np.argsort(ranking.ranks[owners[segments]], kind="stable")]
        for segment in best_first[:CLIPS_PER_PRIMITIVE]:
            position = int(owners[segment])
            within_episode = int(segment - movement.segment_starts[position])
            primitive = int(ranking.primitives[segment])
            examples.append(Example(primitive=primitive, position=position, segment=within_episode))
    return examples


def _clips(description: Description, camera: str, examples: list[Example], cache_dir: Path | None) -> list[str | None]:
    """For each example, the frames that describe its segment."""
    dataset = description.dataset
    positions = sorted({example.position for example in examples})
    rows_of = {}
    for at in positions:
        episode = dataset.episodes[at]
        rows_of[episode.index] = segment_frames(description.movement.cuts[at], episode.length).ravel()
    footage_of = dict(zip(positions, dataset.footage(camera, rows_of), strict=True))

    footages = []
    for example in examples:
        frames = example.segment * FRAMES_PER_SEGMENT + np.arange(FRAMES_PER_SEGMENT)
        footages.append(footage_of[example.position].at(frames))
    return strips(footages, CLIP_HEIGHT, cache_dir)
