"""Ten tasks under one label, and five more demonstrations of each to serve as a target."""

import json
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from benchmarks.closed_loop.pools import Label, Pool
from benchmarks.closed_loop.recording import Recorder, perform
from benchmarks.closed_loop.world import FPS

# `--like` was developed on other tasks. The first three look alike: each has a puck and a goal.
TASKS = [
    "reach",
    "push-wall",
    "pick-place",
    "drawer-open",
    "hammer",
    "coffee-pull",
    "door-open",
    "button-press",
    "sweep-into",
    "plate-slide",
]
EPISODES_PER_TASK = 30
TARGET_EPISODES = 5


@dataclass(frozen=True, kw_only=True)
class SharedLabelPool(Pool):
    """One recording: the pool's episodes come first, and then the targets'."""

    split: str = "held_out"
    kind: str = "shared-label"

    @property
    def tasks(self) -> list[str]:
        return TASKS

    @property
    def target_tasks(self) -> list[str]:
        return TASKS

    @property
    def episode_tasks(self) -> list[str]:
        """The task of each of the pool's episodes, before they are shuffled."""
        return TASKS * EPISODES_PER_TASK

    @property
    def size(self) -> int:
        return len(self.episode_tasks)

    def target_episodes(self, task: str) -> list[int]:
        first = self.size + TARGET_EPISODES * self.target_tasks.index(task)
        return list(range(first, first + TARGET_EPISODES))

    def target_root(self, task: str) -> Path:
        return self.folder / self.split / "targets" / task


def record(pool: SharedLabelPool) -> None:
    if pool.labels_file.exists():
        return
    shuffled = pool.rng("plan").permutation(pool.episode_tasks).tolist()
    of_targets = [task for task in pool.target_tasks for _ in range(TARGET_EPISODES)]
    recorder = Recorder(pool.root, FPS, pool.world(shuffled[0]).image_size)
    labels = []
    for index, task in enumerate(shuffled + of_targets):
        label = Label(task=task, style="good", crowd=None)
        episode = perform(pool, label, pool.rng("episode", index))
        recorder.add(episode, "do the task")
        labels.append(replace(label, length=len(episode.actions)))
    recorder.finish()
    pool.labels_file.write_text(json.dumps([asdict(label) for label in labels]))
