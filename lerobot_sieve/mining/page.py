"""The data behind the mining page."""

from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from lerobot_sieve.hands.recordings import Corpus, LeftOut
from lerobot_sieve.mining.windows import POSITION, QUATERNION, RATE, STEPS, TIPS, UNITS, HandFrames, rotation_matrices
from lerobot_sieve.report.page import render
from lerobot_sieve.report.strips import strips
from lerobot_sieve.support.arrays import evenly, numbered, place_in_group
from lerobot_sieve.video.footage import Footage

if TYPE_CHECKING:
    from lerobot_sieve.mining.result import Mined

MATCHED_SHOWN, UNMATCHED_SHOWN, MATCHES_PER_QUERY, LISTED = 18, 6, 3, 200
MOMENTS, CLIP_HEIGHT = np.arange(0, STEPS + 1, 3), 150


def mining_page(mined: "Mined") -> str:
    queries, found, pool, anchors = mined.queries, mined.found, mined.pool, mined.anchors
    best_quality = np.zeros(len(queries))
    np.maximum.at(best_quality, found.queries, found.quality + 1e-9)
    tasks = numbered(anchors.tasks)[queries.episodes]
    matched, unmatched = np.flatnonzero(best_quality), np.flatnonzero(~mined.is_matched)
    matched = matched[np.argsort(-best_quality[matched], kind="stable")]
    shown = np.concatenate(
        [_spread_over_tasks(matched, tasks, MATCHED_SHOWN), _spread_over_tasks(unmatched, tasks, UNMATCHED_SHOWN)]
    )
    matches = found[np.isin(found.queries, shown)]
    matches = matches.best_of_each_query(-matches.quality, MATCHES_PER_QUERY)

    human_episodes, human_steps = pool.episode_of(matches.starts), pool.step_in_episode(matches.starts)
    robot_clips = _clips(mined.robot, anchors, queries.episodes[shown], queries.steps[shown], mined)
    human_clips = _clips(mined.human, pool, human_episodes, human_steps, mined)
    beside = defaultdict(list)
    for at, (query, episode) in enumerate(zip(matches.queries.tolist(), human_episodes, strict=True)):
        flow = matches.flow_similarity[at]
        beside[query].append(
            human_clips[at]
            | {
                "text": pool.instructions[episode],
                "quality": round(float(matches.quality[at]), 2),
                "flow": None if np.isnan(flow) else round(float(flow), 2),
            }
            | {"hands": _hands(pool.frames, matches.starts[at], queries.fingers[query])}
        )
    rows = [
        clip
        | {
            "text": anchors.tasks[queries.episodes[query]],
            "hands": _hands(queries.frames, queries.starts[query], queries.fingers[query]),
            "matches": beside[query],
        }
        for query, clip in zip(shown.tolist(), robot_clips, strict=True)
    ]
    data = {
        "stages": list(mined.stage_counts.items()),
        "windows": len(mined.windows),
        "poolWindows": pool.window_count,
        "matchedQueries": int(mined.is_matched.sum()),
        "pauses": queries.pauses,
        "minQuality": mined.recipe["settings"]["min_quality"],
        "coverage": sorted(mined.coverage.to_pylist(), key=lambda task: task["matched"] / max(task["queries"], 1))[
            :LISTED
        ],
        "taskCount": len(mined.coverage),
        "uncovered": mined.uncovered.slice(0, LISTED).to_pylist(),
        "uncoveredCount": len(mined.uncovered),
        "queries": rows,
    }
    return render("mining", mined.recipe["source"]["name"], data)


def _spread_over_tasks(queries: np.ndarray, tasks: np.ndarray, count: int) -> np.ndarray:
    """From each task alike, and from its best to its worst, so that the page does not flatter."""
    if not len(queries):
        return queries
    present = np.unique(tasks[queries])
    each = -(-count // len(present))
    picked = np.concatenate(
        [own[evenly(len(own), each)] for task in present[:count] for own in [queries[tasks[queries] == task]]]
    )
    return picked[np.argsort(place_in_group(tasks[picked], np.arange(len(picked))), kind="stable")][:count]


def _clips(
    corpus: Corpus | None, listing: Any, episodes: Sequence[int] | np.ndarray, steps: np.ndarray, mined: "Mined"
) -> list[dict[str, Any]]:
    names = [listing.names[episode] for episode in episodes]
    frames = [
        np.rint((step + MOMENTS) * listing.fps[e] / RATE).astype(int).clip(max=listing.lengths[e] - 1)
        for e, step in zip(episodes, steps, strict=True)
    ]
    footages: list[Footage | None] = []
    for name, rows in zip(names, frames, strict=True):
        footage = next(corpus.footage({name: rows}))[1] if corpus else None
        footages.append(None if isinstance(footage, LeftOut) else footage)
    drawn = strips(footages, CLIP_HEIGHT, mined.cache_dir)
    return [
        {"name": name, "frame": int(rows[0]), "strip": strip}
        for name, rows, strip in zip(names, frames, drawn, strict=True)
    ]


def _hands(frames: HandFrames, start: int, fingers: np.ndarray) -> list[Any]:
    """For each active hand, (moments, wrist and tips, xyz) in millimetres, in the palm's first frame."""
    hands = []
    for side in np.flatnonzero(fingers.any(1)).tolist():
        window = frames.windows(side, np.array([start]))[0, MOMENTS] * UNITS
        rotations, tips = rotation_matrices(window[:, QUATERNION]), window[:, TIPS].reshape(-1, 5, 3)[:, fingers[side]]
        points = (
            np.pad(tips, ((0, 0), (1, 0), (0, 0))) @ rotations.swapaxes(1, 2)
            + (window[:, POSITION] - window[0, POSITION])[:, None]
        )
        hands.append(np.rint(1000 * points @ rotations[0]).astype(int).tolist())
    return hands
