"""The sampled queries beside their best clips, kept or rejected. Each is a figure: pictures, and a drawing of hands."""

import numpy as np

from lerobot_sieve.hands.recordings import Corpus, LeftOut
from lerobot_sieve.mining.findings import Findings
from lerobot_sieve.mining.matches import Matches
from lerobot_sieve.mining.page import room
from lerobot_sieve.mining.page.sample import shown_queries
from lerobot_sieve.mining.page.scores import score_columns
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
from lerobot_sieve.report.strips import strips
from lerobot_sieve.support.json_types import JsonObject
from lerobot_sieve.video.footage import Footage

CLIPS_PER_QUERY = 3  # With the query, they fill one row of a laptop's screen.
CLIP_HEIGHT = 150
SHOWN_STEPS = np.arange(0, STEPS + 1, 3)  # FRAMES_PER_CLIP in mining/hands.js counts these.


def gallery(findings: Findings) -> list[JsonObject]:
    """A figure for each query that is shown, which holds the figures of its best clips."""
    robot = findings.robot
    shown = shown_queries(findings)
    queries = robot.queries[shown]
    clips = _shown_clips(findings, shown)
    clip_figures = _clip_figures(findings, clips)

    frames = _shown_frames(robot.episodes, queries.episodes, queries.steps)
    names = [robot.episodes.names[episode] for episode in queries.episodes]
    footages = [_footage(robot.corpus, name, frames[at]) for at, name in enumerate(names)]
    rows = []
    for at, strip in enumerate(strips(footages, CLIP_HEIGHT, findings.settings.cache_dir)):
        episode = queries.episodes[at]
        row = {
            "query": int(shown[at]),
            "episode": int(robot.episodes.indices[episode]),
            "step": int(queries.steps[at]),
            "frame": int(frames[at, 0]),
            "text": room.shortened(robot.episodes.tasks[episode]),
            "isMatched": bool(findings.is_matched[shown[at]]),
            "strip": strip,
            "hands": _hands(queries.frames, queries.starts[at], queries.fingers[at]),
            "clips": [clip_figures[clip] for clip in np.flatnonzero(clips.queries == shown[at])],
        }
        rows.append(row)
    _drop_pictures_without_room(rows)
    return rows


def _shown_clips(findings: Findings, shown: np.ndarray) -> Matches:
    """Each query's best matches, or its best rejected clips if it has none."""
    finalists = findings.finalists[np.isin(findings.finalists.queries, shown)]
    is_of_unmatched_query = ~findings.is_matched[finalists.queries]
    return finalists[finalists.is_kept | is_of_unmatched_query].best_of_each_query(CLIPS_PER_QUERY)


def _clip_figures(findings: Findings, clips: Matches) -> list[JsonObject]:
    pool = findings.pool
    episodes = pool.episode_of(clips.starts)
    frames = _shown_frames(pool, episodes, pool.step_in_episode(clips.starts))
    names = [pool.names[episode] for episode in episodes]
    footages = _human_footages(findings, names, frames)
    fingers = findings.robot.queries.fingers[clips.queries]
    scores = score_columns(clips)
    figures = []
    for at, strip in enumerate(strips(footages, CLIP_HEIGHT, findings.settings.cache_dir)):
        figure = {
            "name": room.shortened(names[at]),
            "frame": int(frames[at, 0]),
            "text": room.shortened(pool.instructions[episodes[at]]),
            "strip": strip,
            "hands": _hands(pool.frames, clips.starts[at], fingers[at]),
            **{name: column[at] for name, column in scores.items()},
        }
        figures.append(figure)
    return figures


def _shown_frames(listing: RobotEpisodes | Pool, episodes: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """(windows, SHOWN_STEPS), in the own frames of these episodes, for the windows that start at these steps."""
    frames = frame_at_step(steps[:, None] + SHOWN_STEPS, listing.fps[episodes, None])
    return frames.clip(max=listing.lengths[episodes, None] - 1)


def _human_footages(findings: Findings, names: list[str], frames: np.ndarray) -> list[Footage | None]:
    """Mining checks only the episodes that match. A rejected one may have changed, and would show another motion."""
    changed = findings.checked.changed_among(names)
    footages: list[Footage | None] = []
    for name, shown_frames in zip(names, frames, strict=True):
        if findings.human is None or name in changed:
            footages.append(None)
        else:
            footages.append(_footage(findings.human, name, shown_frames))
    return footages


def _footage(corpus: Corpus, name: str, frames: np.ndarray) -> Footage | None:
    _, footage = next(corpus.footage({name: frames}))
    if isinstance(footage, LeftOut):
        return None
    return footage


def _drop_pictures_without_room(rows: list[JsonObject]) -> None:
    """Noisy video makes large pictures. A row keeps all of its own or none."""
    bytes_left = room.PICTURE_BYTES
    for row in rows:
        figures = [row, *row["clips"]]
        size = sum(len(figure["strip"] or "") for figure in figures)
        row["hasRoom"] = size <= bytes_left
        if row["hasRoom"]:
            bytes_left -= size
            continue
        for figure in figures:
            figure["strip"] = None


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
