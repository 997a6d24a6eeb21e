"""One trial: train the policy on a target and what is added to it, and roll it out on the target's task."""

import json
import os
import zlib
from dataclasses import dataclass

import torch

from benchmarks.closed_loop.policy import STEPS, success_on, train

from .pool import SharedLabelPool
from .training_sets import WHOLE_POOL


@dataclass(frozen=True, kw_only=True)
class Trial:
    pool: SharedLabelPool
    task: str
    training_set: str
    added: list[int]  # To the target's episodes.
    seed: int

    @property
    def relevant_count(self) -> int:
        labels = self.pool.labels()
        return sum(labels[episode].task == self.task for episode in self.added)


def run_trial(trial: Trial) -> float:
    """It is stored by the episodes, so a rerun pays only for training sets that have changed."""
    episodes = sorted(trial.pool.target_episodes(trial.task) + trial.added)
    checksum = zlib.crc32(repr(episodes).encode())
    file = trial.pool.folder / "outcomes" / f"{trial.task}-{trial.seed}-{checksum:08x}.json"
    if not file.exists():
        torch.set_num_threads(1)
        torch.set_flush_denormal(True)
        steps = 2 * STEPS if trial.training_set == WHOLE_POOL else STEPS
        policy = train(trial.pool, episodes, steps, trial.seed)
        file.parent.mkdir(exist_ok=True)
        partial = file.with_suffix(f".{os.getpid()}.partial")
        partial.write_text(json.dumps(success_on(trial.task, trial.pool, policy, trial.seed)))
        partial.replace(file)
    return json.loads(file.read_text())
