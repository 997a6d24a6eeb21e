"""Record the pools, run every trial and print the table. Run it again to resume."""

import argparse
import os
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np

from benchmarks.closed_loop.__main__ import FIRST_SEED
from benchmarks.closed_loop.summary import estimate
from benchmarks.waiting.arenas import MetaWorld, PushT
from benchmarks.waiting.teleoperation import TeleoperatedPool, record
from benchmarks.waiting.trials import Trial, run_trial

from .training_sets import Contest, training_sets
from .unforeseen import UnforeseenPool

SMALL_POOL = 50  # Episodes, as a typical user has.
PUSHT_EPISODES = 206
PUSHT_DRAWS = 2


def parse_flags() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, default=Path("outputs/waiting"), help="It shares that benchmark's.")
    parser.add_argument("--split", choices=FIRST_SEED, default="development")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--pusht", type=Path, help="Run on this LeRobot dataset of Push-T, in place of Meta-World.")
    parser.add_argument("--workers", type=int, default=os.cpu_count())
    return parser.parse_args()


def metaworld_contests(folder: Path, split: str) -> list[Contest]:
    """Each pool, and then its last task alone."""
    contests = []
    for pool in (TeleoperatedPool(folder=folder, split=split), UnforeseenPool(folder=folder, split=split)):
        record(pool)
        contests.append(Contest(name=pool.kind, arena=MetaWorld(pool), policy="L1"))
        task = pool.tasks[-1]
        episodes = [index for index, truth in enumerate(pool.truths()) if truth.task == task]
        arena = MetaWorld(pool, only_task=task)
        contests.append(Contest(name=f"{pool.kind}, one task", arena=arena, policy="L1", episodes=episodes))
    return contests


def pusht_contests(root: Path) -> list[Contest]:
    contests = [Contest(name="Push-T", arena=PushT(root), policy="flow")]
    for draw in range(PUSHT_DRAWS):
        episodes = sorted(np.random.default_rng(draw).choice(PUSHT_EPISODES, SMALL_POOL, replace=False).tolist())
        contests.append(Contest(name=f"Push-T, draw {draw + 1}", arena=PushT(root), policy="flow", episodes=episodes))
    return contests


def table_row(contest: Contest, seeds: range, folder: Path, workers: ProcessPoolExecutor) -> dict[str, str]:
    trials = [
        Trial(arena=contest.arena, training_set=name, rows=rows, policy=contest.policy, seed=seed)
        for seed in seeds
        for name, rows in training_sets(contest, seed).items()
    ]
    scores: dict[str, list[float]] = {trial.training_set: [] for trial in trials}
    for trial, by_task in zip(trials, workers.map(partial(run_trial, folder=folder), trials), strict=True):
        scores[trial.training_set].append(np.mean(list(by_task.values())))
    sizes = {trial.training_set: len(trial.rows) for trial in trials}
    cells = {"pool": contest.name, "episodes": str(sizes["all"]), "auto keeps": str(sizes["auto"])}
    return cells | {name: str(estimate(by_seed)) for name, by_seed in scores.items()}


def main() -> None:
    flags = parse_flags()
    contests = pusht_contests(flags.pusht) if flags.pusht else metaworld_contests(flags.folder, flags.split)
    seeds = range(FIRST_SEED[flags.split], FIRST_SEED[flags.split] + flags.seeds)
    with ProcessPoolExecutor(flags.workers, get_context("spawn")) as workers:
        for contest in contests:
            cells = table_row(contest, seeds, flags.folder, workers)
            if contest is contests[0]:
                print(f"| {' | '.join(cells)} |\n|---|" + "--:|" * (len(cells) - 1))
            print(f"| {' | '.join(cells.values())} |", flush=True)


if __name__ == "__main__":
    main()
