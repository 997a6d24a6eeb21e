"""Record a pool as a LeRobot dataset, with lerobot's own writer."""

import json
import shutil
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from .operators import FAILING, STYLE_SHARES, Demonstration, demonstrate
from .pools import Label, Pool
from .world import FPS, IMAGE_SIZE

EPISODES_PER_TASK = 48
CROWDS = 2  # Crowded starts of each task, in the pools that have them.
RARE_SHARE = 0.25  # Of those pools' episodes, the share that start anywhere.
RARE_PACE = 0.75
MAX_ATTEMPTS = 50

# The selector sees what a real robot records: its own state, the action and a camera.
# Object poses go in a column that only the policy reads.
ROBOT_NAMES = ["x", "y", "z", "gripper"]
CAMERA = "observation.images.front"
FEATURES = {
    "observation.state": {"dtype": "float32", "shape": (4,), "names": ROBOT_NAMES},
    "observation.environment_state": {"dtype": "float32", "shape": (18,), "names": None},
    "action": {"dtype": "float32", "shape": (4,), "names": ROBOT_NAMES},
}


def record(pool: Pool) -> None:
    if pool.labels_file.exists():
        return
    recorder = Recorder(pool.root, FPS)
    labels = []
    for index, label in enumerate(plan_episodes(pool)):
        episode = perform(pool, label, pool.rng("episode", index))
        recorder.add(episode, "do the task" if pool.kind == "mixed" else label.task)
        labels.append(replace(label, length=len(episode.actions)))
    recorder.finish()
    pool.labels_file.write_text(json.dumps([asdict(label) for label in labels]))


class Recorder:
    """It replaces whatever lies at `root`."""

    def __init__(self, root: Path, fps: int, image_size: int = IMAGE_SIZE) -> None:
        from lerobot.configs.video import RGBEncoderConfig
        from lerobot.datasets.lerobot_dataset import LeRobotDataset

        shutil.rmtree(root, ignore_errors=True)
        camera = {"dtype": "video", "shape": (image_size, image_size, 3), "names": ["height", "width", "channels"]}
        self.dataset = LeRobotDataset.create(
            f"benchmark/{root.name}",
            fps,
            {CAMERA: camera, **FEATURES},
            root=root,
            rgb_encoder=RGBEncoderConfig(vcodec="h264", crf=18),
            streaming_encoding=True,
            encoder_drop_on_full=False,
        )

    def add(self, episode: Demonstration, instruction: str) -> None:
        for observation, action, image in zip(episode.observations, episode.actions, episode.images, strict=True):
            frame = {
                CAMERA: image,
                "observation.state": observation[: len(ROBOT_NAMES)],
                "observation.environment_state": observation[len(ROBOT_NAMES) :],
                "action": action,
                "task": instruction,
            }
            self.dataset.add_frame(frame)
        self.dataset.save_episode()

    def finish(self) -> None:
        self.dataset.finalize()


def plan_episodes(pool: Pool) -> list[Label]:
    rng = pool.rng("plan")
    labels = []
    for task in rng.permutation(pool.tasks * EPISODES_PER_TASK):
        style = rng.choice(list(STYLE_SHARES), p=list(STYLE_SHARES.values()))
        if pool.kind == "redundant":
            style = "good"
        crowd = None
        if pool.kind != "flawed" and rng.random() >= RARE_SHARE:
            crowd = int(rng.integers(CROWDS))
        labels.append(Label(task=str(task), style=str(style), crowd=crowd))
    return labels


def perform(pool: Pool, label: Label, rng: np.random.Generator) -> Demonstration:
    """Repeat an episode until its outcome fits its label."""
    world = pool.world(label.task)
    crowded_start = None
    pace = 1.0
    if label.crowd is not None:
        crowded_start = pool.rng(label.task, label.crowd).uniform(0.15, 0.85, world.start_size)
    elif pool.kind != "flawed":
        pace = RARE_PACE
    for _ in range(MAX_ATTEMPTS):
        world.reset(rng, crowded_start)
        episode = demonstrate(world, label.style, pace, rng)
        if fits(label.style, episode):
            return episode
    raise RuntimeError(f"The expert cannot produce {label}.")


def fits(style: str, episode: Demonstration) -> bool:
    if style == "good":
        return episode.succeeded
    if style in FAILING:
        return not episode.succeeded
    return True  # A shaky, hesitant or fumbled episode may end either way.
