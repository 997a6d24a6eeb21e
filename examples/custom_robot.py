"""Mine for a robot that has no preset: describe it in a TOML file, beside its URDF.

python examples/custom_robot.py sieve-demo/pool
"""

import sys
from pathlib import Path

import datasets
import numpy as np

import lerobot_sieve

HERE = Path(__file__).parent

# Two seconds of pulling a drawer, as the joints reach, sway, roll and close.
states = np.float32([[-0.1 * frame / 20, 0, 0, 55] for frame in range(40)])
episode = {"episode_index": [0] * 40, "timestamp": np.arange(40) / 20, "task": ["pull the drawer open"] * 40}
recording = datasets.Dataset.from_dict(episode | {"observation.state": states})

robot = lerobot_sieve.RobotSettings(preset=str(HERE / "pincher.toml"), urdf=[HERE / "pincher.urdf"])
mined = lerobot_sieve.mine(recording, sys.argv[1], robot=robot, matches=1)
print(mined.matches["source"].to_pylist())
