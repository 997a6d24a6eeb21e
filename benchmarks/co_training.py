"""With few robot episodes, do mined clips lower the example policy's error on held-out ones? Generated data."""

import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import torch
from scipy import stats

import lerobot_sieve
from examples.flow_matching import ACTION, STATE, read_rows, train
from lerobot_sieve.demo.hands import Performance, write_hand_robot, write_humans
from lerobot_sieve.demo.skills import SKILLS
from lerobot_sieve.training import MixDataset

ROBOT_SKILLS = ["place", "pour"]
EPISODES_PER_SKILL = 2
HELD_OUT_PER_SKILL = 10
HUMANS_PER_SKILL = 30
SEEDS = 5
TRAINING_STEPS = 1500
# Positions in the joined action.
RIGHT_HAND = [*range(6, 12), *range(27, 42)]
ROBOTS_OWN = slice(42, None)


@dataclass(frozen=True, kw_only=True)
class HeldOut:
    states: torch.Tensor
    actions: torch.Tensor


@dataclass(frozen=True, kw_only=True)
class Errors:
    """Root mean squares, in standard deviations."""

    right_hand: float
    own_action: float


def write_robot(folder: Path, episodes_per_skill: int, seed: int) -> Path:
    folder.mkdir(parents=True)
    write_hand_robot(folder, ROBOT_SKILLS * episodes_per_skill, seed)
    return folder


def mix_of(robot: Path, mined: Path, folder: Path) -> MixDataset:
    root = lerobot_sieve.mix(robot, mined, folder).folder
    return MixDataset(read_rows(root), root=root)


def at_random(mined: Path, copy: Path, names: list[str], rng: np.random.Generator) -> Path:
    """The same windows and weights, moved to as many episodes drawn from the whole pool."""
    file = shutil.copytree(mined, copy) / "windows.parquet"
    windows = pq.read_table(file)
    sources = windows["source"].to_pylist()
    drawn = dict(zip(dict.fromkeys(sources), rng.permutation(names).tolist(), strict=False))
    moved = windows.set_column(0, "source", pa.array([drawn[source] for source in sources]))
    # These two identify the episodes that were mined, so `mix` would refuse any others.
    pq.write_table(moved.drop_columns(["instruction", "source_fingerprint"]), file)
    return copy


def robot_rows(mix: MixDataset) -> HeldOut:
    items = [item for item in mix if item["sieve.action_mask"].all()]
    states = torch.stack([item[STATE] for item in items])
    actions = torch.stack([item[ACTION] for item in items])
    return HeldOut(states=states, actions=actions)


def unseen_rows(rows: HeldOut, seen: HeldOut) -> HeldOut:
    is_seen = (rows.states[:, None] == seen.states).all(2).any(1)
    assert is_seen.sum() == len(seen.states)
    return HeldOut(states=rows.states[~is_seen], actions=rows.actions[~is_seen])


def errors_after_training(mix: MixDataset, human_share: float, held_out: HeldOut, seed: int) -> Errors:
    policy, _ = train(mix, mix.weights(1, human_share), TRAINING_STEPS, seed)
    variances = held_out.actions.var(0).clamp(min=1e-6)
    squared = (policy.act(held_out.states) - held_out.actions).square() / variances
    return Errors(
        right_hand=squared[:, RIGHT_HAND].mean().sqrt().item(), own_action=squared[:, ROBOTS_OWN].mean().sqrt().item()
    )


def run_seed(folder: Path, pool: Path, names: list[str], seed: int) -> dict[str, Errors]:
    """By the kind of human clips that the policy was given."""
    robot = write_robot(folder / "robot", EPISODES_PER_SKILL, seed)
    # It starts with the same episodes, so that its mix estimates the robot's hand and body as the others do.
    held_out_robot = write_robot(folder / "held-out", EPISODES_PER_SKILL + HELD_OUT_PER_SKILL, seed)
    mined = folder / "mined"
    lerobot_sieve.mine(robot, pool, mined, rerank=True)
    drawn = at_random(mined, folder / "drawn", names, np.random.default_rng(seed))
    mined_mix = mix_of(robot, mined, folder / "mix-mined")
    random_mix = mix_of(robot, drawn, folder / "mix-drawn")
    every_row = robot_rows(mix_of(held_out_robot, drawn, folder / "mix-test"))  # Only a mix has the shared values.
    held_out = unseen_rows(every_row, robot_rows(mined_mix))
    return {
        "none": errors_after_training(mined_mix, 0, held_out, seed),
        "random": errors_after_training(random_mix, 0.5, held_out, seed),
        "mined": errors_after_training(mined_mix, 0.5, held_out, seed),
    }


def with_interval(values: list[float]) -> str:
    """The mean, and its 95% interval."""
    interval = stats.t.ppf(0.975, len(values) - 1) * stats.sem(values)
    return f"{np.mean(values):.2f} ± {interval:.2f}"


def main(folder: Path) -> None:
    people = {}
    for skill in SKILLS:
        for number in range(HUMANS_PER_SKILL):
            people[f"{skill}/{number}"] = Performance(SKILLS[skill].words, skill)
    write_humans(folder / "humans", people, seed=99)
    lerobot_sieve.index(folder / "humans", folder / "pool")
    runs = [run_seed(folder / str(seed), folder / "pool", list(people), seed) for seed in range(SEEDS)]

    print("| human clips | error in the working hand's shared values | error in the robot's own action |")
    print("|---|--:|--:|")
    for clips in runs[0]:
        right_hand = with_interval([run[clips].right_hand for run in runs])
        own_action = with_interval([run[clips].own_action for run in runs])
        print(f"| {clips} | {right_hand} | {own_action} |")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
