"""The report's pictures: thumbnails and gripper traces of episodes, and clips of the commonest primitives.

What is pictured depends on the ranking and not on the budget, so another --keep draws nothing.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from lerobot_sieve.dataset.episodes import Dataset
from lerobot_sieve.encoders.segments import FRAMES_PER_SEGMENT, segment_frames
from lerobot_sieve.report.strips import strips
from lerobot_sieve.selection.cutting.movement import Movement
from lerobot_sieve.selection.describing import Description
from lerobot_sieve.selection.ranking.ranking import Ranking
from lerobot_sieve.support.arrays import evenly, members_of
from lerobot_sieve.support.json_types import JsonObject

# These were chosen by hand, for the page's layout and size. Heights are in pixels.
PICTURED_EPISODES = 500
THUMBNAILS = 4
THUMBNAIL_HEIGHT = 54
TRACE_POINTS = 60
TRACE_TOP = 99  # A trace is drawn from whole numbers, from 0 to this.
PICTURED_PRIMITIVES = 24
CLIPS_PER_PRIMITIVE = 3
CLIP_HEIGHT = 84


@dataclass(frozen=True, kw_only=True)
class Example:
    """A segment that is shown for its primitive."""

    primitive: int
    position: int  # Of its episode.
    segment: int  # Within its episode.


def pictures(ranking: Ranking, description: Description, cache_dir: Path | None) -> JsonObject:
    movement = description.movement
    examples = _examples(ranking, movement)
    positions = _pictured_positions(ranking, examples)

    thumbnails: list[str | None] = [None] * len(positions)
    clips = []
    camera = _readable_camera(description)
    if camera is not None:
        thumbnails = _thumbnails(description.dataset, camera, positions, cache_dir)
        for example, clip in zip(examples, _clips(description, camera, examples, cache_dir), strict=True):
            if clip:
                clips.append([example.primitive, example.position, clip])

    pictured = {}
    for at, thumbnail, traces in zip(positions, thumbnails, _traces(movement, positions), strict=True):
        [stretch] = description.trimming.takes[at].stretches
        cuts = (stretch.start + movement.cuts[at]).tolist()
        pictured[at] = {"strip": thumbnail, "traces": traces, "cuts": cuts, "start": stretch.start, "end": stretch.stop}
    return {"pictured": pictured, "clips": clips}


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


def _pictured_positions(ranking: Ranking, examples: list[Example]) -> list[int]:
    """All episodes if they fit. Otherwise those of the examples, and others from all along the ranking."""
    count = len(ranking.order)
    if count <= PICTURED_EPISODES:
        return list(range(count))
    with_example = {example.position for example in examples}
    others = ranking.order[evenly(count, PICTURED_EPISODES - len(with_example))]
    return sorted(with_example.union(others.tolist()))


def _readable_camera(description: Description) -> str | None:
    """Video that was never inspected is still on the Hub, and is not downloaded just for pictures."""
    dataset = description.dataset
    if description.camera in dataset.video_keys and description.camera not in dataset.inspected_cameras:
        return None
    return description.camera


def _thumbnails(dataset: Dataset, camera: str, positions: list[int], cache_dir: Path | None) -> list[str | None]:
    episodes = [dataset.episodes[at] for at in positions]
    rows_of = {episode.index: np.linspace(0, episode.length - 1, THUMBNAILS).astype(int) for episode in episodes}
    return strips(dataset.footage(camera, rows_of), THUMBNAIL_HEIGHT, cache_dir)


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


def _traces(movement: Movement, positions: list[int]) -> list[list[list[int]]]:
    """For each of these episodes, each gripper's opening over time, on a scale that all episodes share."""
    lowest = movement.traces.min(0)
    extent = np.ptp(movement.traces, axis=0).clip(1e-9)
    traces = []
    for at in positions:
        openings = movement.traces[movement.starts[at] : movement.starts[at + 1]]
        sampled = openings[evenly(len(openings), TRACE_POINTS)]
        heights = np.rint(TRACE_TOP * (sampled - lowest) / extent).astype(int)
        traces.append(heights.T.tolist())
    return traces
