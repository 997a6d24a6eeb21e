"""Rank a Hub dataset once, and publish several budgets as its branches sieve-25, sieve-50 and so on.

python hub_scripts/publish_budgets.py me/towels 0.25 0.5
"""

import argparse
import tempfile
from pathlib import Path

import lerobot_sieve


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repo_id")
    parser.add_argument("budgets", type=float, nargs="+")
    parser.add_argument("--method", default="sieve")
    flags = parser.parse_args()
    selection = lerobot_sieve.select(flags.repo_id, method=flags.method)
    for keep in flags.budgets:
        subset = selection.with_budget(keep)
        branch = f"sieve-{100 * keep:g}"
        with tempfile.TemporaryDirectory() as scratch:
            folder = subset.write(Path(scratch, "subset"))
            pushed = lerobot_sieve.push(folder, flags.repo_id, new_revision=branch)
        print(pushed.target.branch, pushed.commit)


if __name__ == "__main__":
    main()
