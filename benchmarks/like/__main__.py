"""Record the pool, run every trial and print the table. Run it again to resume."""

import argparse
import json
import os
import zlib
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import torch

from benchmarks.closed_loop.__main__ import FIRST_SEED
from benchmarks.closed_loop.policy import STEPS, success_on, train
from benchmarks.closed_loop.summary import estimate

from .pool import TASKS, SharedLabelPool, record
from .training_sets import WHOLE_POOL, additions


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


def parse_flags() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, default=Path("outputs/like"))
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--workers", type=int, default=os.cpu_count())
    return parser.parse_args()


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


def table(outcomes: list[tuple[Trial, float]], seeds: range) -> str:
    lines = ["| trained on the target and | episodes added | of its task | success |", "|---|--:|--:|--:|"]
    for name in dict.fromkeys(trial.training_set for trial, _ in outcomes):
        own = [(trial, success) for trial, success in outcomes if trial.training_set == name]
        by_seed = [np.mean([success for trial, success in own if trial.seed == seed]) for seed in seeds]
        added = np.mean([len(trial.added) for trial, _ in own])
        relevant = np.mean([trial.relevant_count for trial, _ in own])
        lines.append(f"| {name} | {added:.1f} | {relevant:.1f} | {estimate(by_seed)} |")
    return "\n".join(lines)


def main() -> None:
    flags = parse_flags()
    pool = SharedLabelPool(folder=flags.folder)
    record(pool)
    seeds = range(FIRST_SEED[pool.split], FIRST_SEED[pool.split] + flags.seeds)
    trials = [
        Trial(pool=pool, task=task, training_set=name, added=added, seed=seed)
        for seed in seeds
        for task in TASKS
        for name, added in additions(pool, task, seed).items()
    ]
    with ProcessPoolExecutor(flags.workers, get_context("spawn")) as workers:
        successes = list(workers.map(run_trial, trials))
    print(table(list(zip(trials, successes, strict=True)), seeds))


if __name__ == "__main__":
    main()
