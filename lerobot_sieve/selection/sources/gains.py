"""What each source adds to the others, which answers "did today's episodes help?"."""

from collections import Counter

import numpy as np

from lerobot_sieve.dataset.joining.parts import every_part
from lerobot_sieve.selection.decision import Decision
from lerobot_sieve.selection.tasks import task_numbers
from lerobot_sieve.support.text import one_line

# A sound episode's gap to the other sources, where 1 is the usual gap between an episode and its nearest neighbour.
MIN_NEW_GAP = 1.5
MAX_REPEATED_GAP = 0.5

GAINS_LEGEND = "A sound episode is new if no other source has any like it, and repeated if one has nearly the same."


def gains_table(decision: Decision) -> list[list[str]]:
    """A header, and a row of counts for each source. A method that judges no episode has only the first columns."""
    source_of = {episode.index: episode.source for episode in decision.source.episodes}
    columns = {
        "episodes": Counter(source_of.values()),
        "kept": Counter(source_of[index] for index in decision.indices),
        "copies": Counter(source_of[index] for index in decision.duplicates),
    }
    if decision.assessments:
        columns |= {kind: Counter() for kind in ("faulty", "new", "varied", "repeated")}
        for episode, kind in zip(decision.ranked.episodes, _kinds(decision), strict=True):
            columns[kind][episode.source] += 1
        columns["own tasks"] = _own_tasks(decision)
    rows = [["source", *columns]]
    for part in every_part(decision.source):
        rows.append([one_line(part.name), *(f"{counts[part.name]:,}" for counts in columns.values())])
    return rows


def _kinds(decision: Decision) -> list[str]:
    """For each ranked episode. One that is only odd counts as sound."""
    gaps = decision.ranking.source_gaps
    if not gaps.size:  # Only one source has episodes left.
        gaps = np.full(len(decision.assessments), np.inf)
    kinds = []
    for assessment, gap in zip(decision.assessments, gaps.tolist(), strict=True):
        if assessment.verdict is not None and assessment.verdict.is_sure:
            kinds.append("faulty")
        elif assessment.original is not None:
            kinds.append("copies")
        elif gap >= MIN_NEW_GAP:
            kinds.append("new")
        else:
            kinds.append("varied" if gap > MAX_REPEATED_GAP else "repeated")
    return kinds


def _own_tasks(decision: Decision) -> Counter[str]:
    sources = (episode.source for episode in decision.ranked.episodes)
    pairs = set(zip(sources, task_numbers(decision.ranked).tolist(), strict=True))
    holders = Counter(task for _, task in pairs)
    return Counter(source for source, task in pairs if holders[task] == 1)
