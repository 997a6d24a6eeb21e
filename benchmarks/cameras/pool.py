"""The scenes pool: one common setting and four rare ones under one label, and a target for each rare one."""

from dataclasses import dataclass

from benchmarks.closed_loop.world import World
from benchmarks.like.pool import SharedLabelPool

from .scenes import COMMON, SETTINGS, dressed_world

SPLIT_TASK = {"development": "push", "held_out": "pick-place"}
COMMON_EPISODES = 64
RARE_EPISODES = 12  # Of each rare setting.


@dataclass(frozen=True, kw_only=True)
class ScenesPool(SharedLabelPool):
    """To the policy, each setting is a task, such as "push, blue cloth"."""

    kind: str = "scenes"

    @property
    def tasks(self) -> list[str]:
        return [self._task_in(setting) for setting in SETTINGS]

    @property
    def target_tasks(self) -> list[str]:
        return [self._task_in(setting) for setting in SETTINGS if setting != COMMON]

    @property
    def episode_tasks(self) -> list[str]:
        return [self._task_in(COMMON)] * COMMON_EPISODES + self.target_tasks * RARE_EPISODES

    def world(self, task: str) -> World:
        return dressed_world(*task.split(", "))

    def _task_in(self, setting: str) -> str:
        return f"{SPLIT_TASK[self.split]}, {setting}"
