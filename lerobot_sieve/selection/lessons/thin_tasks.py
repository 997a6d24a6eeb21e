"""Find the tasks that have too few sound episodes."""

from dataclasses import dataclass

import numpy as np

from lerobot_sieve.selection.lessons.gap import ENOUGH_EPISODES, SHOWN_EXAMPLES, Excerpt, Gap

# These were set by hand.
MAX_WANTED_PER_TASK = 50  # So that one huge task does not make all others look thin.
MAX_THIN_SHARE = 0.5  # Of what is wanted. A task that has more is not lacking.


@dataclass(frozen=True, kw_only=True)
class Task:
    episodes: np.ndarray  # By position.
    sound: np.ndarray  # Some of those.


def thin_tasks(tasks: list[Task], lengths: np.ndarray) -> list[Gap]:
    """Thinnest first. `lengths` are those of all episodes."""
    sound_counts = np.array([len(task.sound) for task in tasks])
    usual_count = int(np.quantile(sound_counts, 0.5, method="higher"))
    wanted_count = int(np.clip(usual_count, ENOUGH_EPISODES, MAX_WANTED_PER_TASK))
    thin = [task for task in tasks if len(task.sound) <= MAX_THIN_SHARE * wanted_count]
    thin.sort(key=lambda task: len(task.sound))
    return [_gap(task, usual_count, wanted_count, lengths) for task in thin]


def _gap(task: Task, usual_count: int, wanted_count: int, lengths: np.ndarray) -> Gap:
    difference = "That is too few to show how the task varies."
    if usual_count >= wanted_count:
        difference = f"A usual task here has {usual_count:,}."
    advice = "Record the task again, with the objects in other places each time."
    episodes = task.sound.tolist()
    if not episodes:
        episodes = task.episodes.tolist()
        advice = "These show the task, but none is sound. See what went wrong in them, and then record it again."
    return Gap(
        kind="task",
        title="A task with few episodes",
        difference=difference,
        advice=advice,
        episodes=episodes,
        sound_count=len(task.sound),
        wanted_count=wanted_count,
        examples=[Excerpt(at, range(lengths[at])) for at in episodes[:SHOWN_EXAMPLES]],
    )
