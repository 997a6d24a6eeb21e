"""With few robot episodes, do mined clips lower the example policy's error on held-out ones? Generated data."""

import shutil
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import torch
from scipy import stats

import lerobot_sieve
from examples.flow_matching import ACTION, STATE, read_rows, train
from lerobot_sieve.demo.hands import SKILLS, Performance, write_hand_robot, write_humans
from lerobot_sieve.training import MixDataset

ROBOT_SKILLS, EPISODES_EACH, HUMANS_EACH, SEEDS, STEPS = ["place", "pour"], 2, 30, 5, 1500
RIGHT_HAND = [*range(6, 12), *range(27, 42)]


def mix_of(folder: Path, robot: Path, mined: Path) -> MixDataset:
    root = lerobot_sieve.mix(robot, mined, folder).folder
    return MixDataset(read_rows(root), root=root)


def at_random(mined: Path, copy: Path, names: list[str], rng: np.random.Generator) -> Path:
    """The same windows and weights, moved to as many episodes drawn from the whole pool."""
    windows = pq.read_table(shutil.copytree(mined, copy) / "windows.parquet")
    sources = windows["source"].to_pylist()
    moved = dict(zip(dict.fromkeys(sources), rng.permutation(names).tolist(), strict=False))
    pq.write_table(
        windows.set_column(0, "source", pa.array([moved[source] for source in sources])), copy / "windows.parquet"
    )
    return copy


def errors(folder: Path, pool: Path, names: list[str], seed: int) -> dict[str, list[float]]:
    for name, each, robot_seed in (("robot", EPISODES_EACH, seed), ("held-out", 10, 1000 + seed)):
        (folder / name).mkdir(parents=True)
        write_hand_robot(folder / name, ROBOT_SKILLS * each, robot_seed)
    lerobot_sieve.mine(folder / "robot", pool, folder / "mined")
    drawn = at_random(folder / "mined", folder / "drawn", names, np.random.default_rng(seed))
    mined, random = (mix_of(folder / f"mix-{m.name}", folder / "robot", m) for m in (folder / "mined", drawn))
    tests = [
        item for item in mix_of(folder / "mix-test", folder / "held-out", drawn) if item["sieve.action_mask"].all()
    ]
    states, actions = (torch.stack([item[key] for item in tests]) for key in (STATE, ACTION))
    found = {}
    for name, mix, share in (("none", mined, 0), ("random", random, 0.5), ("mined", mined, 0.5)):
        policy, _ = train(mix, mix.weights(1, share), STEPS, seed)
        squared = (policy.act(states) - actions).square() / actions.var(0).clamp(min=1e-6)
        found[name] = [squared[:, part].mean().sqrt().item() for part in (RIGHT_HAND, slice(42, None))]
    return found


def main(folder: Path) -> None:
    people = {f"{skill}/{n}": Performance(SKILLS[skill].words, skill) for skill in SKILLS for n in range(HUMANS_EACH)}
    write_humans(folder / "humans", people, seed=99)
    lerobot_sieve.index(folder / "humans", folder / "pool")
    runs = [errors(folder / str(seed), folder / "pool", list(people), seed) for seed in range(SEEDS)]
    print(
        "| human clips | error in the working hand's shared values | error in the robot's own action |\n|---|--:|--:|"
    )
    for name in runs[0]:
        values = np.array([run[name] for run in runs])
        cells = zip(values.mean(0), stats.t.ppf(0.975, SEEDS - 1) * stats.sem(values), strict=True)
        print(f"| {name} | " + " | ".join(f"{mean:.2f} ± {interval:.2f}" for mean, interval in cells) + " |")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
