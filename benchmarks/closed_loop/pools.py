"""Record the pools as LeRobot datasets, with lerobot's own writer."""

import json
import shutil
import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from .operators import FAILING, STYLE_SHARES, Demonstration, demonstrate
from .world import FPS, IMAGE_SIZE, RELAY, world_of

# The first two tasks of each split need no grasp. The last becomes a relay in the mixed pool.
SPLIT_TASKS = {
    "development": ["reach", "drawer-open", "hammer", "coffee-pull", "push-wall", "pick-place"],
    "held_out": ["reach-wall", "window-open", "push", "assembly", "peg-insert-side", "pick-place-wall"],
}
KINDS = ("flawed", "redundant", "mixed")
EPISODES_PER_TASK = 48
CROWDS, RARE_SHARE, RARE_PACE = 2, 0.25, 0.75

# The selector sees what a real robot records: its own state, the action and a camera.
# Object poses go in a column that only the policy reads.
ROBOT_NAMES = ["x", "y", "z", "gripper"]
FEATURES = {
    "observation.images.front": {
        "dtype": "video",
        "shape": (IMAGE_SIZE, IMAGE_SIZE, 3),
        "names": ["height", "width", "channels"],
    },
    "observation.state": {"dtype": "float32", "shape": (4,), "names": ROBOT_NAMES},
    "observation.environment_state": {"dtype": "float32", "shape": (18,), "names": None},
    "action": {"dtype": "float32", "shape": (4,), "names": ROBOT_NAMES},
}


@dataclass(frozen=True)
class Pool:
    folder: Path
    split: str
    kind: str

    @property
    def root(self) -> Path:
        return self.folder / self.split / self.kind

    @property
    def tasks(self) -> list[str]:
        *others, last = SPLIT_TASKS[self.split]
        return [*others, RELAY + last if self.kind == "mixed" else last]

    @property
    def labels_file(self) -> Path:
        """The truth about each episode. It lies outside the dataset, and is written last."""
        return self.root.with_suffix(".labels.json")

    def labels(self) -> list[dict]:
        return json.loads(self.labels_file.read_text())

    def rng(self, *purpose: object) -> np.random.Generator:
        return np.random.default_rng(zlib.crc32(repr((self.split, self.kind, *purpose)).encode()))


def record(pool: Pool) -> None:
    if pool.labels_file.exists():
        return
    from lerobot.configs.video import RGBEncoderConfig
    from lerobot.datasets.lerobot_dataset import LeRobotDataset

    shutil.rmtree(pool.root, ignore_errors=True)
    dataset = LeRobotDataset.create(
        f"benchmark/{pool.kind}",
        FPS,
        FEATURES,
        root=pool.root,
        rgb_encoder=RGBEncoderConfig(vcodec="h264", crf=18),
        streaming_encoding=True,
        encoder_drop_on_full=False,
    )
    labels = plan_episodes(pool)
    for index, label in enumerate(labels):
        episode = perform(pool, label, pool.rng("episode", index))
        label["length"] = len(episode.actions)
        for observation, action, image in zip(episode.observations, episode.actions, episode.images, strict=True):
            dataset.add_frame(
                {
                    "observation.images.front": image,
                    "observation.state": observation[:4],
                    "observation.environment_state": observation[4:],
                    "action": action,
                    "task": "do the task" if pool.kind == "mixed" else label["task"],
                }
            )
        dataset.save_episode()
    dataset.finalize()
    pool.labels_file.write_text(json.dumps(labels))


def plan_episodes(pool: Pool) -> list[dict]:
    """Each episode's task, style, and the crowd that it starts in (None for anywhere)."""
    rng = pool.rng("plan")
    labels = []
    for task in rng.permutation(pool.tasks * EPISODES_PER_TASK):
        style = rng.choice(list(STYLE_SHARES), p=list(STYLE_SHARES.values()))
        anywhere = pool.kind == "flawed" or rng.random() < RARE_SHARE
        labels.append(
            {
                "task": str(task),
                "style": "good" if pool.kind == "redundant" else str(style),
                "crowd": None if anywhere else int(rng.integers(CROWDS)),
            }
        )
    return labels


def perform(pool: Pool, label: dict, rng: np.random.Generator) -> Demonstration:
    """Repeat an episode until its outcome fits its label. A flawed one may end either way."""
    world, crowd, style = world_of(label["task"]), label["crowd"], label["style"]
    near = None if crowd is None else pool.rng(label["task"], crowd).uniform(0.15, 0.85, world.start_size)
    pace = RARE_PACE if crowd is None and pool.kind != "flawed" else 1.0
    for _ in range(50):
        world.reset(rng, near)
        episode = demonstrate(world, style, pace, rng)
        if not (style in FAILING if episode.succeeded else style == "good"):
            return episode
    raise RuntimeError(f"The expert cannot produce {label}.")
