"""Print the verdicts on real datasets as they are, and then how many planted faults are found."""

import argparse
import json
from collections import Counter
from pathlib import Path

import lerobot_sieve
from lerobot_sieve.support.atomic import staged

from .faults import FAULTS
from .planting import plant


def parse_flags() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("roots", nargs="+", type=Path)
    parser.add_argument("--folder", type=Path, default=Path("outputs/planted"))
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1])
    return parser.parse_args()


def main() -> None:
    flags = parse_flags()
    planted = Counter()
    found = Counter()
    noticed = Counter()
    print(
        "| dataset | episodes | faults | odd | planted | found | others called faulty |\n|---|--:|--:|--:|--:|--:|--:|"
    )
    for root in flags.roots:
        clean = lerobot_sieve.select(root)
        before = clean.table["verdict"].to_pylist()
        totals = Counter()
        for seed in flags.seeds:
            copy, names = _planted_copy(clean, flags.folder / f"{root.name}-{seed}", seed)
            for at, verdict in enumerate(lerobot_sieve.select(copy).table["verdict"].to_pylist()):
                if at in names:
                    planted[names[at]] += 1
                    found[names[at]] += verdict == "fault"
                    noticed[names[at]] += verdict == "odd"
                    totals.update(planted=1, found=verdict == "fault")
                elif before[at] != "fault":
                    totals.update(others=1, accused=verdict == "fault")
        cells = [len(before), before.count("fault"), before.count("odd"), totals["planted"], totals["found"]]
        print(
            f"| {root.name} | {' | '.join(map(str, cells))} | {totals['accused']} of {totals['others']} |", flush=True
        )

    print("\n| planted | episodes | called faulty | called odd |\n|---|--:|--:|--:|")
    for name in FAULTS:
        print(f"| {name} | {planted[name]} | {found[name]} | {noticed[name]} |")
    print(f"| all | {planted.total()} | {found.total()} | {noticed.total()} |")


def _planted_copy(clean: lerobot_sieve.Selection, root: Path, seed: int) -> tuple[Path, dict[int, str]]:
    if not root.exists():
        with staged(root, (), "--folder") as folder:
            names = plant(clean, folder, seed)
            (folder / "planted.json").write_text(json.dumps(names))
    return root, {int(at): name for at, name in json.loads((root / "planted.json").read_text()).items()}


if __name__ == "__main__":
    main()
