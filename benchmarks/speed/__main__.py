"""Time every feature beside its baseline, and print a table. Run nothing else meanwhile."""

import argparse
import os
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module
from multiprocessing import get_context
from pathlib import Path

GROUPS = {
    "selecting": ("first_run", "encoder", "frames", "writing", "another_budget", "trimming", "usage"),
    "deciding": ("fractal", "allocation", "many_episodes", "million"),
    "sources": ("many_sources", "like"),
    "mining": ("indexing", "archives", "flow", "mixing"),
    "large_pool": ("large_pool",),
}
MODULE_OF = {group: module for module, groups in GROUPS.items() for group in groups}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=MODULE_OF, default=list(MODULE_OF))
    parser.add_argument("--folder", type=Path, default=Path("outputs/speed"), help="For generated inputs: about 10 GB.")
    flags = parser.parse_args()
    os.environ["SVT_LOG"] = "1"
    print("| work | seconds | peak MB | baseline | its seconds | speed-up |\n|---|--:|--:|---|--:|--:|", flush=True)
    for group in flags.only:
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            process.submit(getattr(import_module(f"benchmarks.speed.{MODULE_OF[group]}"), group), flags.folder).result()


if __name__ == "__main__":
    main()
