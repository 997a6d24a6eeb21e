"""Half of a real G1's episodes ask. The others, disguised, hide among real EgoDex and GR1 motion, or are left out."""

import argparse
import shutil
import tempfile
from collections import defaultdict
from functools import partial
from pathlib import Path

import numpy as np

import lerobot_sieve
from lerobot_sieve.mining.pool.files import LOCATION_FILE

from .pools import add_unrelated, write_humans, write_robot
from .recordings import g1_geometry, open_real, phases_of
from .rivals import rival_picks
from .scoring import Score, Truth, picks_of

MATCHES = 10
MANY_WINDOWS = 10**6
FIXED_CUT = 0.5
# The folders of each pool that lacks the task.
LEFT_OUT = {"EgoDex": ["g1", "gr1"], "EgoDex and one GR1 episode": ["g1", "*[1-9].*"], "EgoDex and GR1": ["g1"]}

Rows = dict[tuple[str, str], Score]  # By pool, and by way of picking.


def build_pools(data: Path, folder: Path, rng: np.random.Generator) -> Truth:
    real = open_real(data)
    names = np.array(real.g1.names())
    asking, hidden = np.sort(rng.permutation(len(names)).reshape(2, -1))
    write_robot(data / "g1-inspire-v21", asking.tolist(), folder / "robot")
    human_phases = write_humans(real, names[hidden].tolist(), folder / "humans", rng)
    lerobot_sieve.index(folder / "humans", folder / "pools/all")
    for name, left_out in LEFT_OUT.items():
        shutil.copytree(folder / "humans/egodex", folder / name / "egodex")
        others = shutil.ignore_patterns("egodex", *left_out)
        shutil.copytree(folder / "humans", folder / name, ignore=others, dirs_exist_ok=True)
        lerobot_sieve.index(folder / name, folder / "pools" / name)
    for name in ("all", "EgoDex and GR1"):
        large = folder / f"pools/{name}, large"
        shutil.copytree(folder / "pools" / name, large, ignore=shutil.ignore_patterns(LOCATION_FILE))
        add_unrelated(real, large, MANY_WINDOWS, rng)
    return Truth(robot=[phases_of(one) for one in real.g1.read(names[asking].tolist())], humans=human_phases)


def score_pool(mine: partial, pool: Path, truth: Truth, rng: np.random.Generator) -> Rows:
    ranked = mine(pool, keep=1, min_quality=0)
    picks = {}
    if pool.name.startswith("all"):
        instruction = ranked.coverage["task"][0].as_py()
        picks = rival_picks(ranked.pool, ranked.queries, instruction, MATCHES, rng) | {"rank": picks_of(ranked)}
    picks[f"rank, cut at {FIXED_CUT}"] = picks_of(mine(pool, keep=1, min_quality=FIXED_CUT))
    by_default = mine(pool)
    picks["the default"] = picks_of(by_default)
    if pool.name == "all":
        picks["rank, then flow"] = picks_of(mine(pool, keep=1, min_quality=0, rerank=True))
        picks["the default, with flow"] = picks_of(mine(pool, rerank=True))
    print(f"{pool.name}: {ranked.pool.window_count:,} windows, cut at {by_default.min_quality}", flush=True)
    return {(pool.name, way): truth.score(picked, ranked.queries, ranked.pool) for way, picked in picks.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="Holds g1-inspire-v21, gr1-picknplace-v20, egodex and urdf.")
    parser.add_argument("--seeds", type=int, nargs="+", default=[2, 3, 4], help="Each halves the episodes anew.")
    arguments = parser.parse_args()
    by_row = defaultdict(list)
    for seed in arguments.seeds:
        with tempfile.TemporaryDirectory() as scratch:
            folder, rng = Path(scratch), np.random.default_rng(seed)
            truth = build_pools(arguments.data, folder, rng)
            mine = partial(lerobot_sieve.mine, folder / "robot", robot=g1_geometry(arguments.data), matches=MATCHES)
            for pool in sorted((folder / "pools").iterdir()):
                for row, score in score_pool(mine, pool, truth, rng).items():
                    by_row[row].append([score.precision, score.strict_precision, score.matched])

    print("\n| pool | picks | precision | with no leeway | queries matched | by seed |\n|---|---|--:|--:|--:|--:|")
    for (pool, way), scores in by_row.items():
        precision, strict, matched = np.mean(scores, axis=0)
        by_seed = ", ".join(f"{share:.1%}" for *_, share in scores)
        print(f"| {pool} | {way} | {precision:.2f} | {strict:.2f} | {matched:.1%} | {by_seed} |")


if __name__ == "__main__":
    main()
