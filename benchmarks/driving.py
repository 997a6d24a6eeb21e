"""What do a checkpoint's two processor steps add to each frame? Timed on a real G1's joints."""

import argparse
import tempfile
import timeit
from pathlib import Path

import numpy as np
import torch

import lerobot_sieve
from benchmarks.mining_precision.recordings import g1_geometry
from lerobot_sieve.dataset.mix_columns import ACTION, STATE
from lerobot_sieve.training.embodiment import Embodiment, embodiment_of
from lerobot_sieve.training.lerobot_steps import PolicyStateStep, RobotActionStep

FRAMES = 2000


def g1_embodiment(data: Path, folder: Path) -> Embodiment:
    robot = data / "g1-inspire-v21"
    lerobot_sieve.index(data / "egodex", folder / "pool")
    lerobot_sieve.mine(robot, folder / "pool", folder / "mined", robot=g1_geometry(data), min_quality=0)
    return embodiment_of(lerobot_sieve.mix(robot, folder / "mined", folder / "mix").folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="Holds g1-inspire-v21, egodex and urdf.")
    with tempfile.TemporaryDirectory() as scratch:
        embodiment = g1_embodiment(parser.parse_args().data, Path(scratch))
    shared, own = embodiment["shared_widths"], embodiment["own_widths"]
    before, after = PolicyStateStep(embodiment), RobotActionStep(shared[ACTION], own[ACTION])
    observation = {STATE: torch.rand(1, own[STATE])}
    action = torch.rand(1, shared[ACTION] + own[ACTION])
    seconds = timeit.repeat(lambda: (before.observation(observation), after.action(action)), number=1, repeat=FRAMES)
    median, slow = 1000 * np.quantile(seconds, [0.5, 0.99])
    print(f"The steps take {median:.2f} ms a frame, and {slow:.2f} ms in the slowest hundredth.")


if __name__ == "__main__":
    main()
