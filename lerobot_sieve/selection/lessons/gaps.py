"""What to record next: thin tasks, and within the others their rare starts, places and ways."""

from dataclasses import dataclass

import numpy as np

from lerobot_sieve.selection.cutting.movement import Movement
from lerobot_sieve.selection.lessons.comparison import COMPARED_PER_TASK, comparison_of
from lerobot_sieve.selection.lessons.gap import Gap
from lerobot_sieve.selection.lessons.islands import MIN_SIZE, is_rare
from lerobot_sieve.selection.lessons.rare_ways import Robot, rare_ways
from lerobot_sieve.selection.lessons.thin_tasks import Task, thin_tasks
from lerobot_sieve.support.arrays import members_of

COMPARED_IN_ALL = 5000  # Episodes. It bounds the time, and was not tuned.


@dataclass(frozen=True, kw_only=True)
class Gaps:
    of_tasks: list[Gap]
    of_ways: list[Gap]
    has_own_instructions: bool  # Whether most episodes have a task text to themselves. All then count as one task.
    task_count: int
    compared_task_count: int  # Those in which ways were looked for.


def gaps_of(task_numbers: np.ndarray, is_sound: np.ndarray, movement: Movement, robot: Robot) -> Gaps:
    """`task_numbers` and `is_sound` are (episodes,)."""
    lone_count = np.count_nonzero(np.bincount(task_numbers) == 1)
    has_own_instructions = bool(2 * lone_count > len(task_numbers) > 1)
    tasks = _tasks(task_numbers, is_sound)
    counted = _tasks(np.zeros_like(task_numbers), is_sound) if has_own_instructions else tasks

    compared = _to_compare(tasks) if movement.positions.shape[1] else []
    of_ways = [gap for task in compared for gap in rare_ways(comparison_of(movement, task.sound), robot)]
    return Gaps(
        of_tasks=thin_tasks(counted, np.diff(movement.starts)),
        of_ways=sorted(of_ways, key=lambda gap: gap.sound_count / gap.wanted_count),
        has_own_instructions=has_own_instructions,
        task_count=len(tasks),
        compared_task_count=len(compared),
    )


def _tasks(task_numbers: np.ndarray, is_sound: np.ndarray) -> list[Task]:
    return [Task(episodes=episodes, sound=episodes[is_sound[episodes]]) for episodes in members_of(task_numbers)]


def _to_compare(tasks: list[Task]) -> list[Task]:
    """Of the tasks that are large enough for a way to be rare in them, the largest that there is time for."""
    large = [task for task in tasks if is_rare(MIN_SIZE, len(task.sound))]
    large.sort(key=lambda task: len(task.sound), reverse=True)
    compared_so_far = np.cumsum([min(len(task.sound), COMPARED_PER_TASK) for task in large])
    return large[: np.count_nonzero(compared_so_far <= COMPARED_IN_ALL)]
