"""The small pictures in the page's table: four stills of an episode, and its grippers' traces."""

from pathlib import Path

import numpy as np

from lerobot_sieve.dataset.episodes import Dataset
from lerobot_sieve.report.strips import strips
from lerobot_sieve.selection.cutting.movement import Movement
from lerobot_sieve.selection.describing import Description
from lerobot_sieve.support.arrays import evenly
from lerobot_sieve.support.json_types import JsonObject

# These were chosen by hand, for the page's layout and size.
THUMBNAILS = 4
THUMBNAIL_HEIGHT = 54  # In pixels.
TRACE_POINTS = 60
TRACE_TOP = 99  # A trace is drawn from whole numbers, from 0 to this.


def pictures(description: Description, shown: list[int], cache_dir: Path | None) -> JsonObject:
    """`shown` are the positions of the episodes to picture."""
    movement = description.movement
    positions = sorted(shown)
    thumbnails: list[str | None] = [None] * len(positions)
    if description.readable_camera is not None:
        thumbnails = _thumbnails(description.dataset, description.readable_camera, positions, cache_dir)

    pictured = {}
    for at, thumbnail, traces in zip(positions, thumbnails, _traces(movement, positions), strict=True):
        [stretch] = description.trimming.takes[at].stretches
        cuts = (stretch.start + movement.cuts[at]).tolist()
        pictured[at] = {"strip": thumbnail, "traces": traces, "cuts": cuts, "start": stretch.start, "end": stretch.stop}
    return {"pictured": pictured}


def _thumbnails(dataset: Dataset, camera: str, positions: list[int], cache_dir: Path | None) -> list[str | None]:
    episodes = [dataset.episodes[at] for at in positions]
    rows_of = {episode.index: np.linspace(0, episode.length - 1, THUMBNAILS).astype(int) for episode in episodes}
    return strips(dataset.footage(camera, rows_of), THUMBNAIL_HEIGHT, cache_dir)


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
