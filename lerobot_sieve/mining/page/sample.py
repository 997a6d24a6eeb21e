"""Choose the few queries that the page shows with pictures."""

from math import ceil

import numpy as np

from lerobot_sieve.mining.findings import Findings
from lerobot_sieve.support.arrays import evenly, numbered, place_in_group

# Each query costs four reads of video. These affect nothing but the page.
QUERIES_SHOWN = 24
UNMATCHED_SHOWN = 6  # Or more, if there are too few matched ones to fill the page.


def shown_queries(findings: Findings) -> np.ndarray:
    """Some whose matches were kept, and then some that have none. Each kind runs from its best to its worst."""
    robot = findings.robot
    tasks = numbered(robot.episodes.tasks)[robot.queries.episodes]
    best = findings.finalists.best_of_each_query(1)
    best_quality = np.full(len(robot.queries), -1.0)  # A query with no finalist comes last.
    best_quality[best.queries] = best.quality
    best_first = np.argsort(-best_quality, kind="stable")
    is_matched = findings.is_matched[best_first]

    matched = _spread_over_tasks(best_first[is_matched], tasks, QUERIES_SHOWN - UNMATCHED_SHOWN)
    unmatched = _spread_over_tasks(best_first[~is_matched], tasks, QUERIES_SHOWN - len(matched))
    return np.concatenate([matched, unmatched])


def _spread_over_tasks(queries: np.ndarray, tasks: np.ndarray, count: int) -> np.ndarray:
    """From each task alike, and from its first query to its last, so that the page does not flatter."""
    if not len(queries):
        return queries
    present, firsts = np.unique(tasks[queries], return_index=True)
    in_order = present[np.argsort(firsts)]
    per_task = ceil(count / len(present))
    by_task = []
    for task in in_order[evenly(len(in_order), count)]:
        of_task = queries[tasks[queries] == task]
        by_task.append(of_task[evenly(len(of_task), per_task)])
    picked = np.concatenate(by_task)
    turns = place_in_group(tasks[picked], np.arange(len(picked)))
    chosen = picked[np.argsort(turns, kind="stable")][:count]
    return queries[np.isin(queries, chosen)]
