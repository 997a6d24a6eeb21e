"""Find the tasks in which waiting is the work: for a timer, a conveyor, a handover, or water to pour."""

from collections.abc import Mapping

import numpy as np

from lerobot_sieve.dataset.episodes import Dataset
from lerobot_sieve.selection.tasks import task_numbers
from lerobot_sieve.selection.trimming.cues import Wait, end_at_cues
from lerobot_sieve.support.arrays import members_of
from lerobot_sieve.support.settings import Running

MIN_SHARING_EPISODES = 3
MIN_SHARED_SECONDS = 1.0
MAX_SHARED_SPREAD = 0.15  # Between the quartiles, over the median. In the public datasets, people's is over 0.7.
WATCHED_WAITS = 7  # Of each task, the longest, since they show best what ends them.

SHARED = "its episodes all wait about as long"
CUED = "it usually ends when something in view changes"


def needed_waits(dataset: Dataset, waits: Mapping[int, Wait], running: Running) -> dict[int, str]:
    """By position, why each of these waits must stay, if it must.

    Args:
        dataset: Its episodes are those that the positions count.
        waits: By position, the waits that are long enough to trim. All are at the start, or all at the end.
        running: Where the cameras are looked through, and where what they showed is kept.
    """
    reasons: dict[int, str] = {}
    undecided: list[list[int]] = []  # For each task, its waiting episodes from the longest wait down.
    for members in members_of(task_numbers(dataset)):
        frames = {at: waits[at].end - waits[at].start if at in waits else 0 for at in members.tolist()}
        waiting = sorted(frames.keys() & waits.keys(), key=lambda at: (-frames[at], at))
        if waiting and _is_shared(np.array(list(frames.values())) / dataset.fps):
            reasons |= dict.fromkeys(waiting, SHARED)
        elif waiting:
            undecided.append(waiting)

    watched = [at for waiting in undecided for at in waiting[:WATCHED_WAITS]]
    answers = end_at_cues(dataset, [waits[at] for at in watched], running)
    ends_at_cue = dict(zip(watched, answers, strict=True))
    for waiting in undecided:
        votes = [ends_at_cue[at] for at in waiting[:WATCHED_WAITS]]
        if 2 * sum(votes) >= len(votes):
            reasons |= dict.fromkeys(waiting, CUED)
    return reasons


def _is_shared(seconds: np.ndarray) -> bool:
    if len(seconds) < MIN_SHARING_EPISODES:
        return False
    low, median, high = np.quantile(seconds, [0.25, 0.5, 0.75])
    return median >= MIN_SHARED_SECONDS and high - low <= MAX_SHARED_SPREAD * median
