"""The data behind the mining page. report/assets/mining.js draws it."""

from math import ceil
from pathlib import Path

import numpy as np

from lerobot_sieve.dataset.recipes import MinedRecipe
from lerobot_sieve.hands.recordings import Corpus, LeftOut
from lerobot_sieve.mining.coverage import coverage_table, unmatched_table
from lerobot_sieve.mining.findings import Findings
from lerobot_sieve.mining.matches import Matches
from lerobot_sieve.mining.pool.pool import Pool
from lerobot_sieve.mining.robot import RobotEpisodes
from lerobot_sieve.mining.windows import (
    POSITION,
    QUATERNION,
    STEPS,
    TIPS,
    UNITS,
    HandFrames,
    frame_at_step,
    rotation_matrices,
    sides_of,
)
from lerobot_sieve.report.page import render
from lerobot_sieve.report.strips import strips
from lerobot_sieve.support.arrays import evenly, numbered, place_in_group
from lerobot_sieve.support.json_types import JsonObject
from lerobot_sieve.video.footage import Footage

# The page holds its own pictures, so it shows a sample. These affect nothing but its size.
MATCHED_SHOWN = 18
UNMATCHED_SHOWN = 6
MATCHES_PER_QUERY = 3
MAX_LISTED = 200  # Of the tasks, and of the unmatched stretches.
CLIP_HEIGHT = 150
SHOWN_STEPS = np.arange(0, STEPS + 1, 3)  # FRAMES_PER_CLIP in mining.js counts these.


def mining_page(findings: Findings, recipe: MinedRecipe, cache_dir: Path | None) -> str:
    tasks = sorted(coverage_table(findings).to_pylist(), key=_matched_share)
    unmatched = unmatched_table(findings)
    data = {
        "stages": list(findings.stage_counts.items()),
        "windows": len(np.unique(findings.matches.starts)),
        "poolWindows": findings.pool.window_count,
        "matchedQueries": int(findings.is_matched.sum()),
        "pauses": findings.robot.queries.pauses,
        "minQuality": recipe["settings"]["min_quality"],
        "coverage": tasks[:MAX_LISTED],
        "taskCount": len(tasks),
        "unmatched": unmatched.slice(0, MAX_LISTED).to_pylist(),
        "unmatchedCount": len(unmatched),
        "queries": _query_rows(findings, cache_dir),
    }
    return render("mining", recipe["source"]["name"], data)


def _matched_share(task: JsonObject) -> float:
    return task["matched"] / max(task["queries"], 1)


def _query_rows(findings: Findings, cache_dir: Path | None) -> list[JsonObject]:
    """A figure for each query that is shown, which holds the figures of its best matches."""
    robot = findings.robot
    shown = _shown_queries(findings)
    queries = robot.queries[shown]
    matches = findings.matches[np.isin(findings.matches.queries, shown)]
    matches = matches.best_of_each_query(MATCHES_PER_QUERY)

    rows = _clips(robot.corpus, robot.episodes, queries.episodes, queries.steps, cache_dir)
    match_figures = _match_figures(findings, matches, cache_dir)
    for at, row in enumerate(rows):
        row["text"] = robot.episodes.tasks[queries.episodes[at]]
        row["hands"] = _hands(queries.frames, queries.starts[at], queries.fingers[at])
        row["matches"] = [match_figures[match] for match in np.flatnonzero(matches.queries == shown[at])]
    return rows


def _match_figures(findings: Findings, matches: Matches, cache_dir: Path | None) -> list[JsonObject]:
    pool = findings.pool
    episodes = pool.episode_of(matches.starts)
    fingers = findings.robot.queries.fingers[matches.queries]
    figures = _clips(findings.human, pool, episodes, pool.step_in_episode(matches.starts), cache_dir)
    for at, figure in enumerate(figures):
        figure["text"] = pool.instructions[episodes[at]]
        figure["quality"] = _rounded(matches.quality[at])
        figure["flow"] = _rounded(matches.flow_similarity[at])
        figure["hands"] = _hands(pool.frames, matches.starts[at], fingers[at])
    return figures


def _rounded(score: float) -> float | None:
    if np.isnan(score):
        return None
    return round(float(score), 2)


def _shown_queries(findings: Findings) -> np.ndarray:
    """Some whose matches were kept, and then some that have none."""
    robot = findings.robot
    matches = findings.matches
    tasks = numbered(robot.episodes.tasks)[robot.queries.episodes]
    best = matches.best_of_each_query(1)
    best_first = best.queries[np.argsort(-best.quality, kind="stable")]
    matched = _spread_over_tasks(best_first, tasks, MATCHED_SHOWN)
    unmatched = _spread_over_tasks(np.flatnonzero(~findings.is_matched), tasks, UNMATCHED_SHOWN)
    return np.concatenate([matched, unmatched])


def _spread_over_tasks(queries: np.ndarray, tasks: np.ndarray, count: int) -> np.ndarray:
    """From each task alike, and from its first query to its last, so that the page does not flatter."""
    if not len(queries):
        return queries
    present = np.unique(tasks[queries])
    per_task = ceil(count / len(present))
    by_task = []
    for task in present[:count]:
        of_task = queries[tasks[queries] == task]
        by_task.append(of_task[evenly(len(of_task), per_task)])
    picked = np.concatenate(by_task)
    turns = place_in_group(tasks[picked], np.arange(len(picked)))
    return picked[np.argsort(turns, kind="stable")][:count]


def _clips(
    corpus: Corpus | None,
    listing: RobotEpisodes | Pool,
    episodes: np.ndarray,
    steps: np.ndarray,
    cache_dir: Path | None,
) -> list[JsonObject]:
    """The name, first frame and pictures of the windows that start at these steps of these episodes."""
    clips: list[JsonObject] = []
    footages = []
    for episode, step in zip(episodes, steps, strict=True):
        name = listing.names[episode]
        frames = frame_at_step(step + SHOWN_STEPS, listing.fps[episode]).clip(max=listing.lengths[episode] - 1)
        clips.append({"name": name, "frame": int(frames[0])})
        footages.append(_footage(corpus, name, frames))
    for clip, strip in zip(clips, strips(footages, CLIP_HEIGHT, cache_dir), strict=True):
        clip["strip"] = strip
    return clips


def _footage(corpus: Corpus | None, name: str, frames: np.ndarray) -> Footage | None:
    if corpus is None:
        return None
    _, footage = next(corpus.footage({name: frames}))
    if isinstance(footage, LeftOut):
        return None
    return footage


def _hands(frames: HandFrames, start: int, fingers: np.ndarray) -> list[object]:
    """For each active hand, (SHOWN_STEPS, wrist and tips, xyz) in millimetres, in the palm's first frame."""
    hands = []
    for side in sides_of(fingers):
        window = frames.windows(side, np.array([start]))[0, SHOWN_STEPS] * UNITS
        rotations = rotation_matrices(window[:, QUATERNION])
        tips = window[:, TIPS].reshape(-1, 5, 3)[:, fingers[side]]
        wrist_and_tips = np.pad(tips, ((0, 0), (1, 0), (0, 0)))  # The wrist is the origin of the palm's frame.
        wrist_path = window[:, POSITION] - window[0, POSITION]
        in_body_axes = wrist_and_tips @ rotations.swapaxes(1, 2) + wrist_path[:, None]
        millimetres = 1000 * in_body_axes @ rotations[0]
        hands.append(np.rint(millimetres).astype(int).tolist())
    return hands
