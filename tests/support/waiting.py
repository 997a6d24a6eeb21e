"""Episodes that wait before and after their work, and datasets of them."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import lerobot_sieve
from tests.support import painted

JOINTS = 5


@dataclass
class Performance:
    """The frames before `first` and from `end` on are waits."""

    state: np.ndarray
    action: np.ndarray
    first: int
    end: int


def smooth_way(rng, frames, width):
    """Through four random points, starting and stopping gently at each."""
    stops = np.cumsum(rng.uniform(0.3, 1, (4, width)) * rng.choice([-1, 1], (4, width)), axis=0)
    legs = np.linspace(0, 3, frames)
    eased = np.floor(legs) + (1 - np.cos(np.pi * (legs % 1))) / 2
    return np.column_stack([np.interp(eased, range(4), column) for column in stops.T])


def held(values, before, after):
    return np.pad(values, ((before, after), (0, 0)), mode="edge")


def perform(rng, fps, before=None, after=None, noise=1e-3):
    """An arm with a gripper, whose action is an absolute target. The waits are in seconds, or else random."""
    before = round(fps * (rng.uniform(0.8, 4) if before is None else before))
    after = round(fps * (rng.uniform(1.8, 5) if after is None else after))
    frames = round(fps * rng.uniform(4, 6))
    progress = np.linspace(0, 1, frames)
    grip = (progress > 0.3) & (progress < 0.7)
    action = held(np.c_[smooth_way(rng, frames, JOINTS), grip], before, after)
    state = held(action[:-1], 1, 0)
    state[:, :JOINTS] += rng.normal(0, noise, (len(state), JOINTS))
    return Performance(state, action, before, before + frames)


def kept_stretches(performances, fps, tasks=None, **settings):
    import datasets  # Not before conftest.py has given it a cache.

    lengths = [len(performance.state) for performance in performances]
    indices = np.repeat(np.arange(len(lengths)), lengths)
    columns = {
        "episode_index": indices,
        "task": np.array(tasks or ["fetch"] * len(lengths))[indices],
        "observation.state": np.float32(np.concatenate([performance.state for performance in performances])),
        "action": np.float32(np.concatenate([performance.action for performance in performances])),
    }
    source = datasets.Dataset.from_dict(columns)
    return stretches_of(lerobot_sieve.select(source, 1, fps=fps, method="random", trim=True, **settings).table)


def stretches_of(table):
    """The one stretch of each episode, or None if it is dropped."""
    return [range(*kept[0]) if kept else None for kept in table["kept_frames"].to_pylist()]


def written_stretches(root):
    return stretches_of(pq.read_table(root / "meta/sieve/selection.parquet"))


# The painted datasets, at painted.FPS. Each episode has its frames of waiting, of work, and of waiting again.
PLAN = ((17, 25, 21), (0, 25, 3), (29, 30, 40), (8, 22, 2), (23, 27, 33), (41, 24, 16))
LENGTHS = tuple(sum(parts) for parts in PLAN)


def waiting_motion(episode, length):
    """In place of painted.motion."""
    before, work, after = PLAN[episode]
    progress = np.linspace(0, 1, work)
    closed = (progress > 0.3) & (progress < 0.7)
    moving = np.c_[progress * (1 + episode / 10), np.sin(3 * progress + episode / 9), closed]
    return np.float32(held(moving, before, after))[:length]


def film_again(root, pictures_of, codec="h264", camera=painted.CAMERA):
    """Replace a camera's videos in a painted v2.1 dataset, or add a camera."""
    painted.edit_json(root / "meta/info.json", lambda info: info["features"].setdefault(camera, CAMERA_FEATURE))
    for episode, length in enumerate(LENGTHS):
        path = root / f"videos/chunk-000/{camera}/episode_{episode:06d}.mp4"
        painted.write_video(path, pictures_of(episode, length), codec)


def add_column(root, name, values_of):
    for episode, length in enumerate(LENGTHS):
        path = painted.v2_rows(root, episode)
        pq.write_table(pq.read_table(path).append_column(name, pa.array(values_of(episode, length))), path)


CAMERA_FEATURE = painted.features()[painted.CAMERA]
