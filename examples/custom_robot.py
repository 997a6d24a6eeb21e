"""Mine for a robot that has no preset: describe it in a TOML file, beside its URDF.

python examples/custom_robot.py sieve-demo/pool
"""

import sys
from pathlib import Path

import datasets
import numpy as np

import lerobot_sieve

HERE = Path(__file__).parent
FPS = 20
FRAMES = 40

# One episode of pulling a drawer. The joints are reach, sway, roll and close, as in pincher.toml.
seconds = np.arange(FRAMES) / FPS
states = np.float32([[-0.1 * second, 0, 0, 55] for second in seconds])
recording = datasets.Dataset.from_dict(
    {
        "episode_index": [0] * FRAMES,
        "timestamp": seconds,
        "task": ["pull the drawer open"] * FRAMES,
        "observation.state": states,
    }
)

robot = lerobot_sieve.RobotSettings(preset=str(HERE / "pincher.toml"), urdf=[HERE / "pincher.urdf"])
mined = lerobot_sieve.mine(recording, sys.argv[1], robot=robot, matches=1)
print(mined.matches["source"].to_pylist())
