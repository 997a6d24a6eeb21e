"""Record the pool, run every trial and print the tables. Run it again to resume."""

import argparse
import os
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import product
from multiprocessing import get_context
from pathlib import Path

import numpy as np

from benchmarks.closed_loop.__main__ import FIRST_SEED
from benchmarks.closed_loop.summary import estimate

from .arenas import Arena, MetaWorld, PushT
from .policies import POLICIES
from .station import CUED
from .teleoperation import TeleoperatedPool, record
from .training_sets import training_sets
from .trials import Trial, run_trial

Outcome = tuple[Trial, dict[str, float]]


def parse_flags() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, default=Path("outputs/waiting"))
    parser.add_argument("--split", choices=FIRST_SEED, default="development")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--pusht", type=Path, help="Run on this LeRobot dataset of Push-T, in place of Meta-World.")
    parser.add_argument("--workers", type=int, default=os.cpu_count())
    return parser.parse_args()


def plan_trials(arena: Arena, seeds: range) -> list[Trial]:
    rows_of = {name: choose(arena) for name, choose in training_sets(arena).items()}
    return [
        Trial(arena=arena, training_set=name, rows=rows_of[name], policy=policy, seed=seed)
        for seed, name, policy in product(seeds, rows_of, POLICIES)
    ]


def table(outcomes: list[Outcome]) -> str:
    """Each policy's mean over all tasks, and then its score on the cued task, if there is one."""
    tasks = list(outcomes[0][1])
    columns = {policy: (policy, tasks) for policy in POLICIES}
    columns |= {f"{policy}, {task}": (policy, [task]) for policy in POLICIES for task in tasks if task.startswith(CUED)}
    frames_of = {trial.training_set: sum(map(len, trial.rows.values())) for trial, _ in outcomes}
    lines = [f"| training set | frames | {' | '.join(columns)} |", "|---|" + "--:|" * (len(columns) + 1)]
    for name, frames in frames_of.items():
        cells = [_cell(outcomes, name, policy, counted) for policy, counted in columns.values()]
        lines.append(f"| {name} | {frames / frames_of['all']:.0%} | {' | '.join(cells)} |")
    return "\n".join(lines)


def _cell(outcomes: list[Outcome], training_set: str, policy: str, tasks: list[str]) -> str:
    by_seed = [scores for trial, scores in outcomes if (trial.training_set, trial.policy) == (training_set, policy)]
    return str(estimate([np.mean([scores[task] for task in tasks]) for scores in by_seed]))


def main() -> None:
    flags = parse_flags()
    if flags.pusht:
        arena = PushT(flags.pusht)
    else:
        arena = MetaWorld(TeleoperatedPool(folder=flags.folder, split=flags.split))
        record(arena.pool)
    first_seed = FIRST_SEED[flags.split]
    trials = plan_trials(arena, range(first_seed, first_seed + flags.seeds))
    with ProcessPoolExecutor(flags.workers, get_context("spawn")) as workers:
        scores = list(workers.map(partial(run_trial, folder=flags.folder), trials))
    print(table(list(zip(trials, scores, strict=True))))


if __name__ == "__main__":
    main()
