"""The scores of every query, packed into the page so that any robot moment can be looked up.

They are columns of JSON, compressed. A run too large for the page's room first lists fewer clips for each query, then
leaves out tasks and instructions, and at last holds only its first episodes. mining/lookup.js says which happened.
"""

import base64
import json
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from lerobot_sieve.mining.findings import Findings
from lerobot_sieve.mining.matches import Matches
from lerobot_sieve.mining.page import room
from lerobot_sieve.mining.page.scores import score_columns
from lerobot_sieve.mining.windows import frame_at_step
from lerobot_sieve.support.json_types import JsonObject

CLIPS_PER_QUERY = (20, 10, 3, 1)  # The first is all the finalists at the default settings.
# More would rarely fit, at the 6 bytes or more that a packed clip takes, and a browser must hold them all unpacked.
MAX_CLIPS = 2_000_000


@dataclass(frozen=True, kw_only=True)
class _Detail:
    """How much of the run the look-up holds."""

    clips_per_query: int
    has_texts: bool  # The robot's tasks and the humans' instructions.
    episode_count: int  # Of the robot's, from the first.


def packed_lookup(findings: Findings) -> str:
    """Base64 of the compressed JSON, in the most detail that fits."""
    for detail in _less_and_less(len(findings.robot.episodes.names)):
        query_count = int(np.searchsorted(findings.robot.queries.episodes, detail.episode_count))
        finalists = findings.finalists[findings.finalists.queries < query_count]
        clips = finalists.best_of_each_query(detail.clips_per_query)
        if len(clips) > MAX_CLIPS:
            continue
        columns = {
            "episodes": _episode_columns(findings, detail),
            "queries": {
                "step": findings.robot.queries.steps[:query_count].tolist(),
                "finalistCount": _count_by_query(finalists, query_count),
                "keptCount": _count_by_query(finalists.kept(), query_count),
                "clipCount": _count_by_query(clips, query_count),
            },
            **_clip_columns(findings, clips, detail.has_texts),
        }
        packed = _packed(columns)
        if len(packed) <= room.LOOKUP_BYTES:
            break
    return packed


def _less_and_less(episode_count: int) -> Iterator[_Detail]:
    """The last has no episodes, so it always fits."""
    for count in CLIPS_PER_QUERY:
        yield _Detail(clips_per_query=count, has_texts=True, episode_count=episode_count)
    barest = _Detail(clips_per_query=1, has_texts=False, episode_count=episode_count)
    yield barest
    while barest.episode_count:
        barest = replace(barest, episode_count=barest.episode_count // 2)
        yield barest


def _episode_columns(findings: Findings, detail: _Detail) -> JsonObject:
    count = detail.episode_count
    episodes = findings.robot.episodes
    query_counts = np.bincount(findings.robot.queries.episodes, minlength=count)
    tasks = None
    if detail.has_texts:
        tasks = [room.shortened(task) for task in episodes.tasks[:count]]
    return {
        "index": episodes.indices[:count].tolist(),
        "task": tasks,
        "fps": episodes.fps[:count].tolist(),
        "length": episodes.lengths[:count].tolist(),
        "queryCount": query_counts[:count].tolist(),
    }


def _count_by_query(matches: Matches, query_count: int) -> list[int]:
    return np.bincount(matches.queries, minlength=query_count).tolist()


def _clip_columns(findings: Findings, clips: Matches, has_texts: bool) -> JsonObject:
    """The clips, and once each the human episodes that they point at."""
    pool = findings.pool
    episodes = pool.episode_of(clips.starts)
    frames = frame_at_step(pool.step_in_episode(clips.starts), pool.fps[episodes])
    humans, human_of_clip = np.unique(episodes, return_inverse=True)
    instructions = None
    if has_texts:
        instructions = [room.shortened(pool.instructions[human]) for human in humans]
    return {
        "humans": {"name": [room.shortened(pool.names[human]) for human in humans], "text": instructions},
        "clips": {"human": human_of_clip.tolist(), "frame": frames.tolist(), **score_columns(clips)},
    }


def _packed(columns: JsonObject) -> str:
    text = json.dumps(columns, separators=(",", ":"), allow_nan=False, ensure_ascii=False)
    encoded = text.encode(errors="replace")  # A file's name may hold a lone surrogate.
    return base64.b64encode(zlib.compress(encoded)).decode()
