"""The data behind the selection's page. The page itself applies the budget, so that a slider can move it."""

from collections import Counter
from typing import TYPE_CHECKING, Any

import numpy as np

from lerobot_sieve.dataset.episodes import Dataset
from lerobot_sieve.report.page import render
from lerobot_sieve.report.strips import strips
from lerobot_sieve.selection.reproduce import select_flags
from lerobot_sieve.support.arrays import evenly, members_of, numbered
from lerobot_sieve.support.text import shell_command

if TYPE_CHECKING:
    from lerobot_sieve.selection.describing import Description
    from lerobot_sieve.selection.result import Selection

PICTURED_EPISODES, THUMBNAILS, THUMBNAIL_HEIGHT, TRACE_POINTS = 500, 4, 54, 60
PICTURED_PRIMITIVES, CLIPS_PER_PRIMITIVE, CLIP_HEIGHT = 24, 3, 84
TASK_CHARACTERS = 6_000_000  # In all. Each task's text is cut to its share.
MAPPED_EPISODES, EPISODES_WITH_STAND_INS = 20_000, 150_000
CHANGED_ON_THE_PAGE = ("keep", "keep_episodes", "keep_frames", "include_episodes", "exclude_episodes")


def selection_page(selection: "Selection") -> str:
    episodes, ranking, settings, origin = (
        selection.ranked.episodes,
        selection.ranking,
        selection.settings,
        selection.source.store.origin,
    )
    tasks = list(dict.fromkeys(episode.task for episode in episodes))
    flags = {name: value for name, value in select_flags(selection.recipe).items() if name not in CHANGED_ON_THE_PAGE}
    flags |= {"root": selection.source.store.root} if selection.source.store.folders and not origin.repo_id else {}
    flags |= {"cache_dir": settings.cache_dir} | (
        {"encoder.model": settings.encoder.model} if "encoder.model" in flags else {}
    )
    left_out = (
        []
        if len(episodes) == len(selection.source.episodes)
        else selection.table.select(["source_episode_index", "rank", "reason"]).to_pylist()
    )
    data = {
        "method": settings.method,
        "count": selection.count,
        "heldOut": list(selection.held_out),
        "command": shell_command("lerobot-sieve select", flags),
        "pinned": [int(index) for index in settings.include_episodes or () if index not in selection.held_out],
        "excluded": list(map(int, settings.exclude_episodes or ())),
        "leftOut": [[row["source_episode_index"], row["reason"]] for row in left_out if row["rank"] is None],
        "tasks": [task[: max(40, TASK_CHARACTERS // len(tasks) // (1 if task.isascii() else 6))] for task in tasks],
        "index": [episode.index for episode in episodes],
        "task": numbered([episode.task for episode in episodes]).tolist(),
        "length": [episode.length for episode in episodes],
        "bytes": _bytes_by_episode(selection.ranked),
        "order": ranking.order.tolist(),
    }
    if selection.description is not None:
        data |= _structure(selection, selection.description) | _pictures(selection, selection.description)
    return render("selection", origin.name, data)


def _bytes_by_episode(dataset: Dataset) -> list[int] | None:
    """Each file's size, shared out by frames. Unknown unless every file is on this machine."""
    if not dataset.store.folders:
        return None
    files = [[episode.data_file, *(video.file for video in episode.videos.values())] for episode in dataset.episodes]
    frames = Counter[str]()
    for episode, names in zip(dataset.episodes, files, strict=True):
        frames.update(dict.fromkeys(names, episode.length))
    try:
        rates = {name: (dataset.store.root / name).stat().st_size / max(count, 1) for name, count in frames.items()}
    except FileNotFoundError:
        return None
    return [
        round(episode.length * sum(map(rates.__getitem__, names)))
        for episode, names in zip(dataset.episodes, files, strict=True)
    ]


def _structure(selection: "Selection", description: "Description") -> dict[str, Any]:
    ranking, count = selection.ranking, len(selection.ranking.order)
    starts = np.cumsum([0, *(len(cuts) + 1 for cuts in description.movement.cuts)])
    examples = np.unique(ranking.buckets, return_index=True)[1]
    faults, fault_numbers = np.unique(ranking.scores.get("fault", np.zeros(count, "S1")), return_inverse=True)
    mapped = evenly(count, MAPPED_EPISODES)
    places = ranking.places[mapped] - ranking.places.min(0)
    reliability = ranking.scores.get("reliability")
    return {
        "bucket": ranking.buckets.tolist(),
        "patterns": [ranking.primitives[starts[at] : starts[at + 1]].tolist() for at in examples],
        "faults": [fault.decode() for fault in faults],
        "fault": fault_numbers.tolist(),
        "reliability": None if reliability is None else np.rint(100 * reliability).astype(int).tolist(),
        "standIns": [row[row >= 0].tolist() for row in ranking.stand_ins] if count <= EPISODES_WITH_STAND_INS else None,
        "map": np.c_[mapped, np.rint(1000 * places / places.max(0).clip(1e-9))].astype(int).tolist(),
        "kCurve": ranking.k_curve.round(3).tolist(),
        "grippers": description.movement.grippers,
    }


def _pictures(selection: "Selection", description: "Description") -> dict[str, Any]:
    """Which episodes are pictured depends on the ranking and not on the budget, so another --keep draws nothing."""
    from lerobot_sieve.encoders.segments import segment_frames

    ranking, movement, dataset, camera = (
        selection.ranking,
        description.movement,
        description.dataset,
        description.camera,
    )
    owners = np.repeat(np.arange(len(movement.cuts)), [len(cuts) + 1 for cuts in movement.cuts])
    ranks, firsts = ranking.ranks, np.searchsorted(owners, owners)
    commonest = sorted(members_of(ranking.primitives), key=len, reverse=True)[:PICTURED_PRIMITIVES]
    shown = [
        int(segment)
        for members in commonest
        for segment in members[np.argsort(ranks[owners[members]], kind="stable")[:CLIPS_PER_PRIMITIVE]]
    ]
    room = PICTURED_EPISODES - len(set(owners[shown]))
    chosen = (
        np.arange(len(ranks))
        if len(ranks) <= PICTURED_EPISODES
        else np.union1d(owners[shown], ranking.order[evenly(len(ranks), room)])
    )

    def trace(at: int) -> list[list[int]]:
        values = movement.traces[movement.starts[at] : movement.starts[at + 1]]
        return np.rint(99 * (values[evenly(len(values), TRACE_POINTS)] - low) / extent).astype(int).T.tolist()

    low, extent = movement.traces.min(0), np.ptp(movement.traces, axis=0).clip(1e-9)
    thumbnails: list[str | None] = [None] * len(chosen)
    clips: list[str | None] = []
    if camera is not None and (camera in dataset.inspected_cameras or camera not in dataset.video_keys):
        episodes, cache_dir = dataset.episodes, selection.settings.cache_dir
        rows = {episodes[at].index: np.linspace(0, episodes[at].length - 1, THUMBNAILS).astype(int) for at in chosen}
        thumbnails = strips(dataset.footage(camera, rows), THUMBNAIL_HEIGHT, cache_dir)
        whole = {
            episodes[at].index: segment_frames(movement.cuts[at], episodes[at].length)
            for at in np.unique(owners[shown])
        }
        footage = dict(
            zip(whole, dataset.footage(camera, {index: frames.ravel() for index, frames in whole.items()}), strict=True)
        )
        width = next(iter(whole.values())).shape[1]
        parts = (footage[episodes[owners[s]].index].at((s - firsts[s]) * width + np.arange(width)) for s in shown)
        clips = strips(parts, CLIP_HEIGHT, cache_dir)
    return {
        "pictured": {
            int(at): {"strip": strip, "traces": trace(at), "cuts": movement.cuts[at].tolist()}
            for at, strip in zip(chosen, thumbnails, strict=True)
        },
        "clips": [
            [int(ranking.primitives[s]), int(owners[s]), strip] for s, strip in zip(shown, clips, strict=False) if strip
        ],
    }
