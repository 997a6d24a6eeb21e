"""Index human data, mine it for a robot, mix, and publish the mix or, if the licence demands, its manifest.

python hub_scripts/mine_mix_publish.py me/g1-bottles egodex/ me/g1-bottles-mix --urdf g1.urdf left.urdf right.urdf
"""

import argparse
from pathlib import Path

import lerobot_sieve


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("robot")
    parser.add_argument("human")
    parser.add_argument("new_repo_id")
    parser.add_argument("--urdf", type=Path, nargs="+")
    parser.add_argument(
        "--folder", type=Path, default=Path("outputs/mining"), help="Finished steps in it are not repeated."
    )
    flags = parser.parse_args()
    pool = flags.folder / "pool"
    mined = flags.folder / "mined"
    mix = flags.folder / "mix"

    lerobot_sieve.index(flags.human, pool)
    if not mined.exists():
        geometry = lerobot_sieve.RobotSettings(urdf=flags.urdf)
        lerobot_sieve.mine(flags.robot, pool, mined, robot=geometry)
    if not mix.exists():
        lerobot_sieve.mix(flags.robot, mined, mix)
    pushed = lerobot_sieve.push(mix, flags.new_repo_id)
    print(pushed.commit)


if __name__ == "__main__":
    main()
