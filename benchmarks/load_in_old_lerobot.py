# /// script
# requires-python = ">=3.11,<3.13"
# dependencies = ["lerobot==0.3.3", "datasets==3.6.0", "av<16"]
# ///
"""Load v2.1 datasets, frames included, in the lerobot that openpi's generation uses. uv gives this its own environment.

./run --script benchmarks/load_in_old_lerobot.py FOLDER...
"""

import sys

from lerobot.datasets.lerobot_dataset import LeRobotDataset

for root in sys.argv[1:]:
    dataset = LeRobotDataset("local/dataset", root=root, video_backend="pyav")
    for first, end in zip(*dataset.episode_data_index.values(), strict=True):
        for row in (int(first), int(end) - 1):
            frame = dataset[row]
            assert frame["index"] == row and all(frame[key].ndim == 3 for key in dataset.meta.camera_keys)
    print(
        f"{root}: {dataset.num_episodes} episodes load, "
        f"with {dataset.meta.camera_keys} and actions of {len(frame['action'])}"
    )
