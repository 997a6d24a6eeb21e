"""Record the pools, run every trial and print the table. Run it again to resume."""

import argparse
import json
import os
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from .pools import KINDS, SPLIT_TASKS, Pool, record
from .summary import plot, table
from .trials import BUDGETS, METHODS, Trial, chosen_episodes, run_trial

# The published table shares neither tasks nor seeds with development.
FIRST_SEED = {"development": 0, "held_out": 100}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, default=Path("outputs/closed_loop"))
    parser.add_argument("--split", choices=SPLIT_TASKS, default="development")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--pools", nargs="+", choices=KINDS, default=KINDS)
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=METHODS)
    parser.add_argument("--workers", type=int, default=os.cpu_count())
    flags = parser.parse_args()

    pools = [Pool(flags.folder, flags.split, kind) for kind in flags.pools]
    trials = [
        Trial(pool, method, keep, FIRST_SEED[flags.split] + seed)
        for pool in pools
        for method in flags.methods
        for keep in ((1.0,) if method == "all" else BUDGETS)
        for seed in range(flags.seeds)
    ]
    with ProcessPoolExecutor(flags.workers, get_context("spawn")) as workers:
        list(workers.map(record, pools))
        for pool in pools if {"paper", "sieve"} & set(flags.methods) else ():
            chosen_episodes(Trial(pool, "paper", BUDGETS[0], 0))  # Fill the feature cache once, not in every worker.
        results = list(workers.map(run_trial, trials))
    (flags.folder / f"{flags.split}.json").write_text(json.dumps(results))
    plot(results, flags.folder / f"{flags.split}.png")
    print(table(results))


if __name__ == "__main__":
    main()
