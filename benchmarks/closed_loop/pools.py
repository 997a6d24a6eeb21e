"""The pools of demonstrations to select from, and the truth about each of their episodes."""

import json
import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from .world import RELAY, World, world_of

# The first two tasks of each split need no grasp. The last becomes a relay in the mixed pool.
SPLIT_TASKS = {
    "development": ["reach", "drawer-open", "hammer", "coffee-pull", "push-wall", "pick-place"],
    "held_out": ["reach-wall", "window-open", "push", "assembly", "peg-insert-side", "pick-place-wall"],
}
KINDS = ("flawed", "redundant", "mixed")


@dataclass(frozen=True, kw_only=True)
class Label:
    task: str
    style: str
    crowd: int | None  # Which of its task's crowded starts it has, or None for a start anywhere.
    length: int = 0  # In frames, once it is recorded.


@dataclass(frozen=True, kw_only=True)
class Pool:
    folder: Path
    split: str
    kind: str

    @property
    def root(self) -> Path:
        return self.folder / self.split / self.kind

    @property
    def tasks(self) -> list[str]:
        tasks = list(SPLIT_TASKS[self.split])
        if self.kind == "mixed":
            tasks[-1] = RELAY + tasks[-1]
        return tasks

    @property
    def labels_file(self) -> Path:
        """It lies outside the dataset, and is written last."""
        return self.root.with_suffix(".labels.json")

    def world(self, task: str) -> World:
        return world_of(task)

    def labels(self) -> list[Label]:
        return [Label(**stored) for stored in json.loads(self.labels_file.read_text())]

    def rng(self, *purpose: object) -> np.random.Generator:
        """The same pool and purpose always give the same draws."""
        name = repr((self.split, self.kind, *purpose))
        return np.random.default_rng(zlib.crc32(name.encode()))
