# /// script
# requires-python = ">=3.12,<3.13"
# dependencies = ["lerobot[dataset]==0.6.1"]
# ///
"""Time `delete_episodes` of lerobot 0.6.1, which encodes again, in an environment of its own."""

import sys
import time

from lerobot.datasets.dataset_tools import delete_episodes
from lerobot.datasets.lerobot_dataset import LeRobotDataset

if __name__ == "__main__":
    root, output, *dropped = sys.argv[1:]
    start = time.perf_counter()
    delete_episodes(LeRobotDataset("a/b", root=root), list(map(int, dropped)), output, "a/c")
    print(time.perf_counter() - start)
