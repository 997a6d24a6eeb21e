"""Build the benchmark's pools, and the robot's dataset that asks."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

import lerobot_sieve
from lerobot_sieve.demo.hands import write_egodex_episode
from lerobot_sieve.hands.recordings import Corpus, Identity, Landmarks, LeftOut, Recording
from lerobot_sieve.mining.pool.episode import pool_episode
from lerobot_sieve.mining.pool.files import PoolWriter, read_pool
from lerobot_sieve.mining.pool.pose_index_files import store_usual_pose_indexes
from lerobot_sieve.mining.windows import RATE, STEPS, tracks_to_match

from . import unrelated
from .disguise import disguised, tracking_noise
from .recordings import Real, phases_of

OTHER_WORDS = "Lift the can and set it down again."  # The robot's are "Pick up the yellow bottle on the table."


def write_humans(real: Real, g1_names: list[str], folder: Path, rng: np.random.Generator) -> dict[str, np.ndarray]:
    """An EgoDex folder: these G1 episodes, the GR1's and EgoDex's own. Returns each G1 episode's phases, by name."""
    noise = tracking_noise(every_recording(real.egodex))
    phases = {}
    for kind, corpus, names in (("g1", real.g1, g1_names), ("gr1", real.gr1, real.gr1.names())):
        for recording in corpus.read(names):
            hands = disguised(recording.landmarks.points, recording.fps, noise, rng)
            name = f"{kind}/{recording.name}"
            words = OTHER_WORDS if kind == "g1" else recording.instruction
            write_egodex_episode(folder / name, hands.points, words, _pictures(corpus, recording, hands.source_frames))
            if kind == "g1":
                phases[name] = phases_of(recording)[hands.source_frames]
    for name in filter(real.egodex.has_video, real.egodex.names()):
        (folder / "egodex" / name).parent.mkdir(parents=True, exist_ok=True)
        for suffix in (".hdf5", ".mp4"):
            (folder / "egodex" / (name + suffix)).write_bytes((real.egodex.folders[0] / (name + suffix)).read_bytes())
    return phases


def add_unrelated(real: Real, pool: Path, windows: int, rng: np.random.Generator) -> None:
    """Append recombined motion to a pool. It has no files, so the pool can be mined only without its human data."""
    humans = every_recording(real.egodex)
    recordings = humans + every_recording(real.gr1)
    hands = unrelated.hands_of(recordings)
    noise = tracking_noise(humans)
    episodes = []
    for number in range(windows // (unrelated.FRAMES - STEPS)):
        points = disguised(unrelated.recombined(hands, rng), RATE, noise, rng).points.astype(np.float32)
        words = recordings[number % len(recordings)].instruction
        recording = Recording(f"unrelated/{number}", words, RATE, Landmarks(points, np.eye(4)[None]))
        episodes.append(pool_episode(recording, tracks_to_match(recording), Identity()))
    PoolWriter(pool).append([episode for episode in episodes if not isinstance(episode, LeftOut)])
    store_usual_pose_indexes(pool, read_pool(pool))


def write_robot(source: Path, episodes: list[int], folder: Path) -> None:
    lerobot_sieve.select(source, keep=1.0, method="random", episodes=episodes).write(folder)


def every_recording(corpus: Corpus) -> list[Recording]:
    return list(corpus.read(corpus.names()))


def _pictures(corpus: Corpus, recording: Recording, frames: np.ndarray) -> Iterator[np.ndarray]:
    distinct, positions = np.unique(frames, return_inverse=True)
    [(_, footage)] = corpus.footage({recording.name: distinct})
    pictures = [frame.to_ndarray(format="rgb24") for frame in footage.frames()]
    return (pictures[position] for position in positions)
