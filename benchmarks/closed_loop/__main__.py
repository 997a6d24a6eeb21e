"""Record the pools, run every trial and print the table. Run it again to resume."""

import argparse
import json
import os
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict
from itertools import product
from multiprocessing import get_context
from pathlib import Path

from .pools import KINDS, SPLIT_TASKS, Pool
from .recording import record
from .summary import plot, table
from .trials import BUDGETS, METHODS, UNBUDGETED, Trial, chosen_episodes, run_trial

# The published table shares neither tasks nor seeds with development.
FIRST_SEED = {"development": 0, "held_out": 100}


def parse_flags() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, default=Path("outputs/closed_loop"))
    parser.add_argument("--split", choices=SPLIT_TASKS, default="development")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--pools", nargs="+", choices=KINDS, default=KINDS)
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=METHODS)
    parser.add_argument("--workers", type=int, default=os.cpu_count())
    return parser.parse_args()


def plan_trials(pools: list[Pool], methods: list[str], seeds: range) -> list[Trial]:
    trials = []
    for pool, method in product(pools, methods):
        budgets = (1.0,) if method in UNBUDGETED else BUDGETS
        for keep, seed in product(budgets, seeds):
            trials.append(Trial(pool=pool, method=method, keep=keep, seed=seed))
    return trials


def main() -> None:
    flags = parse_flags()
    pools = [Pool(folder=flags.folder, split=flags.split, kind=kind) for kind in flags.pools]
    first_seed = FIRST_SEED[flags.split]
    trials = plan_trials(pools, flags.methods, range(first_seed, first_seed + flags.seeds))
    with ProcessPoolExecutor(flags.workers, get_context("spawn")) as workers:
        list(workers.map(record, pools))
        for pool, method in product(pools, flags.methods):  # Fill the cache once, and not in every worker.
            chosen_episodes(Trial(pool=pool, method=method, keep=BUDGETS[0], seed=first_seed))
        results = list(workers.map(run_trial, trials))
    (flags.folder / f"{flags.split}.json").write_text(json.dumps([asdict(result) for result in results]))
    plot(results, flags.folder / f"{flags.split}.png")
    print(table(results))


if __name__ == "__main__":
    main()
