"""The data behind the report, which report/assets/selection/ shows.

The page itself applies the budget, so that a slider can move it. It knows a ranked episode by its position.
"""

from collections import Counter
from typing import TYPE_CHECKING

import numpy as np

from lerobot_sieve.dataset.episodes import Dataset, Episode
from lerobot_sieve.dataset.recipes import SubsetRecipe
from lerobot_sieve.report.page import render
from lerobot_sieve.selection.decision import Decision
from lerobot_sieve.selection.ranking.ranking import NO_EPISODE, Ranking
from lerobot_sieve.selection.reasons import reasons_of, unranked_reasons
from lerobot_sieve.selection.reproduce import select_flags
from lerobot_sieve.selection.verdicts import Assessment
from lerobot_sieve.support.arrays import evenly, numbered
from lerobot_sieve.support.json_types import JsonObject
from lerobot_sieve.support.text import shell_command

if TYPE_CHECKING:
    from lerobot_sieve.selection.cutting.movement import Movement

# These limits were chosen by hand. They keep the page of 100,000 episodes under 25 MB, as tests/test_report.py checks.
TASK_CHARACTERS = 6_000_000  # In all. Each task's text is cut to its share.
MIN_TASK_CHARACTERS = 40  # However many tasks there are.
MAPPED_EPISODES = 20_000
MAX_EPISODES_WITH_NEAREST = 150_000

ESCAPED_CHARACTER_LENGTH = 6  # JSON spells a character that is not ASCII as \u0000.
MAP_SIZE = 1000  # As in selection.js.
FLAGS_SET_BY_THE_PAGE = ("keep", "keep_episodes", "keep_frames", "include_episodes", "exclude_episodes")


def selection_page(decision: Decision, recipe: SubsetRecipe) -> str:
    settings = decision.settings
    episodes = decision.ranked.episodes
    tasks = [episode.task for episode in episodes]
    data: JsonObject = {
        "method": settings.method,
        "count": decision.count,
        "heldOut": list(decision.held_out),
        "command": _command(decision, recipe),
        "pinned": [index for index in settings.include_episodes or () if index not in decision.held_out],
        "excluded": settings.exclude_episodes or [],
        "leftOut": list(unranked_reasons(decision).items()),
        "tasks": _shortened(list(dict.fromkeys(tasks))),
        "index": [episode.index for episode in episodes],
        "task": numbered(tasks).tolist(),
        "length": [decision.takes[episode.index].length for episode in episodes],
        "recordedLength": [episode.length for episode in episodes],
        "bytes": _bytes_by_episode(decision.ranked),
        "order": decision.ranking.order.tolist(),
    }
    if decision.description is not None:
        from lerobot_sieve.selection.page.lessons import lessons
        from lerobot_sieve.selection.page.pictures import pictures

        data |= _structure(decision.ranking, decision.description.movement)
        data |= _assessments(decision.assessments)
        data |= pictures(decision.ranking, decision.description, settings.cache_dir)
        data |= lessons(decision, decision.description)
    return render("selection", decision.source.store.origin.name, data)


def _command(decision: Decision, recipe: SubsetRecipe) -> str:
    """The page adds the budget. Unlike the recipe the report is never published, so this gives the local paths."""
    store = decision.source.store
    flags = {name: value for name, value in select_flags(recipe).items() if name not in FLAGS_SET_BY_THE_PAGE}
    if store.folders and not store.origin.repo_id:
        flags["root"] = store.root
    flags["cache_dir"] = decision.settings.cache_dir
    if "encoder.model" in flags:
        flags["encoder.model"] = decision.settings.encoder.model
    return shell_command("lerobot-sieve select", flags)


def _shortened(tasks: list[str]) -> list[str]:
    share = TASK_CHARACTERS // len(tasks)
    shortened = []
    for task in tasks:
        room = share if task.isascii() else share // ESCAPED_CHARACTER_LENGTH
        shortened.append(task[: max(MIN_TASK_CHARACTERS, room)])
    return shortened


def _bytes_by_episode(dataset: Dataset) -> list[int] | None:
    """Each file's size, shared out by frames. Unknown unless every file is on this machine."""
    if not dataset.store.folders:
        return None
    frames_in_file = Counter[str]()
    for episode in dataset.episodes:
        frames_in_file.update(dict.fromkeys(_files_of(episode), episode.length))
    bytes_per_frame = {}
    for file, frames in frames_in_file.items():
        try:
            bytes_per_frame[file] = (dataset.store.root / file).stat().st_size / max(frames, 1)
        except FileNotFoundError:
            return None
    sizes = []
    for episode in dataset.episodes:
        frame_size = sum(bytes_per_frame[file] for file in _files_of(episode))
        sizes.append(round(episode.length * frame_size))
    return sizes


def _files_of(episode: Episode) -> list[str]:
    return [episode.data_file, *(video.file for video in episode.videos.values())]


def _structure(ranking: Ranking, movement: "Movement") -> JsonObject:
    """What sieve and paper found. Each distinct pattern is listed once, and episodes give its number."""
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


def _assessments(assessments: list[Assessment]) -> JsonObject:
    """Each episode's level, and the numbers of its reasons if it is kept and if it is dropped."""
    if not assessments:
        return {}
    texts = [text for assessment in assessments for text in reasons_of(assessment)]
    return {
        "level": "".join(map(_level, assessments)),
        "reasons": list(dict.fromkeys(texts)),
        "reason": numbered(texts).reshape(-1, 2).tolist(),
    }


def _level(assessment: Assessment) -> str:
    """The first letter of fault, odd, copy or sound."""
    if assessment.verdict is not None:
        return "f" if assessment.verdict.is_sure else "o"
    return "s" if assessment.original is None else "c"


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
