"""Record the pool, run every trial and print the table. Run it again to resume."""

import argparse
import os
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np

from benchmarks.closed_loop.__main__ import FIRST_SEED
from benchmarks.closed_loop.summary import estimate

from .pool import TASKS, SharedLabelPool, record
from .training_sets import additions
from .trials import Trial, run_trial


def parse_flags() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, default=Path("outputs/like"))
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--workers", type=int, default=os.cpu_count())
    return parser.parse_args()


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
