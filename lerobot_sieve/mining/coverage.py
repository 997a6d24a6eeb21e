"""What got no human clips: the robot's uncovered tasks, and the unmatched stretches of its episodes.

Only the matches that were kept count, since only those reach a mix. A task's `lost_to_keep` counts the queries that a
larger `keep` would match, which tells a small budget from a pool that lacks the motion.
"""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from lerobot_sieve.dataset.columns import from_texts, table_of
from lerobot_sieve.mining.findings import Findings
from lerobot_sieve.mining.tables import texts_at
from lerobot_sieve.mining.windows import STEPS, frame_at_step
from lerobot_sieve.support.arrays import numbered
from lerobot_sieve.support.json_types import JsonObject

# A task is uncovered if fewer of its queries than this have a match. In benchmarks/mining_precision, under a
# tenth have one where the task is missing, and over four fifths where it is not.
COVERED_SHARE = 0.3


@dataclass(frozen=True, kw_only=True)
class Stretches:
    """Ranges of frames in robot episodes. Each column has a row for each."""

    episodes: np.ndarray
    first_frames: np.ndarray
    last_frames: np.ndarray


def coverage_table(findings: Findings) -> pa.Table:
    robot = findings.robot
    tasks = list(dict.fromkeys(robot.episodes.tasks))
    task_of_query = numbered(robot.episodes.tasks)[robot.queries.episodes]
    asked = np.bincount(task_of_query, minlength=len(tasks))
    matched = np.bincount(task_of_query[findings.is_matched], minlength=len(tasks))
    is_covered = matched >= np.maximum(COVERED_SHARE * asked, 1)
    columns = {
        "task": from_texts(tasks),
        "queries": asked,
        "matched": matched,
        "covered": is_covered,
        "lost_to_keep": np.bincount(task_of_query[findings.is_lost_to_keep], minlength=len(tasks)),
    }
    return table_of(columns)


def least_covered_first(coverage: pa.Table) -> list[JsonObject]:
    """The rows of a `coverage_table`, so that a list which is cut short still shows the uncovered tasks."""
    return sorted(coverage.to_pylist(), key=lambda task: task["matched"] / max(task["queries"], 1))


def uncovered_count(coverage: pa.Table) -> int:
    return coverage["covered"].to_pylist().count(False)


def unmatched_table(findings: Findings) -> pa.Table:
    episodes = findings.robot.episodes
    queries = findings.robot.queries
    fps = episodes.fps[queries.episodes]
    of_queries = Stretches(
        episodes=queries.episodes,
        first_frames=frame_at_step(queries.steps, fps),
        last_frames=frame_at_step(queries.steps + STEPS, fps),
    )
    unmatched = unmatched_stretches(of_queries, findings.is_matched)
    columns = {
        "anchor_episode": episodes.indices[unmatched.episodes],
        "task": texts_at(episodes.tasks, unmatched.episodes),
        "first_frame": unmatched.first_frames,
        "last_frame": unmatched.last_frames,
    }
    return table_of(columns)


def unmatched_stretches(queries: Stretches, is_matched: np.ndarray) -> Stretches:
    """Join each run of unmatched queries that touch or overlap. The queries must be in order."""
    is_unmatched = ~is_matched
    is_same_episode = queries.episodes[1:] == queries.episodes[:-1]
    touches = queries.first_frames[1:] <= queries.last_frames[:-1] + 1
    is_joined = is_same_episode & touches & is_unmatched[:-1] & is_unmatched[1:]  # Each query, to the next.
    begins = is_unmatched & ~np.append(False, is_joined)
    ends = is_unmatched & ~np.append(is_joined, False)
    return Stretches(
        episodes=queries.episodes[begins],
        first_frames=queries.first_frames[begins],
        last_frames=queries.last_frames[ends],
    )
