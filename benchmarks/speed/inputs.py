"""Generated inputs. Each is made once in the benchmark's folder. Their numbers are made up."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import av
import cv2
import numpy as np

from lerobot_sieve.dataset.features import Feature
from lerobot_sieve.dataset.writing.blueprint import Blueprint, OutgoingEpisode
from lerobot_sieve.dataset.writing.camera_stats import picture_stats
from lerobot_sieve.dataset.writing.writer import write_dataset
from lerobot_sieve.support.atomic import staged
from lerobot_sieve.video.clip import Span, read_clip

CAMERA = "observation.images.top"
FPS = 30
Codec = tuple[str, dict[str, str]]  # An encoder's name, and its options.
AV1: Codec = ("libsvtav1", {"g": "2", "crf": "30", "preset": "12"})  # As lerobot records.
MARGIN = 32  # Pixels of table beyond each edge of the picture.
DRIFT = 30  # Pixels.
BRIGHTNESS_OF_GRAIN = {40: 150, 8: 60, 3: 30}  # By the grain's size in pixels.
JOINT_NAMES = ["a", "b", "c", "d", "e", "f"]


def once(folder: Path, make: Callable[[Path], object]) -> Path:
    if not folder.exists():
        with staged(folder, (), "--folder") as staging:
            make(staging)
    return folder


def scene(count: int, height: int, width: int, seed: int) -> Iterator[np.ndarray]:
    """A textured view that drifts, with a block moving across it."""
    table = _table(height, width, np.random.default_rng(seed))
    block_top = height // 3
    block_bottom = height // 2
    block_width = width // 5
    block = 255 - table[: block_bottom - block_top, :block_width]
    for frame in range(count):
        top = int(MARGIN + DRIFT * np.sin(frame / 23))
        left = int(MARGIN + DRIFT * np.sin(frame / 31))
        picture = table[top : top + height, left : left + width].copy()
        block_left = frame * width // count * 3 // 4
        picture[block_top:block_bottom, block_left : block_left + block_width] = block
        yield picture


def _table(height: int, width: int, rng: np.random.Generator) -> np.ndarray:
    table = np.zeros((height + 2 * MARGIN, width + 2 * MARGIN, 3), np.float32)
    for grain, brightness in BRIGHTNESS_OF_GRAIN.items():
        noise = rng.random((height // grain, width // grain, 3), np.float32)
        table += brightness * cv2.resize(noise, (width + 2 * MARGIN, height + 2 * MARGIN))
    return table.astype(np.uint8)


def write_video(path: Path, pictures: Iterator[np.ndarray], codec: Codec) -> None:
    encoder, options = codec
    with av.open(str(path), "w") as container:
        stream = container.add_stream(encoder, FPS, options=options)
        for picture in pictures:
            if not stream.codec_context.is_open:
                stream.height = picture.shape[0]
                stream.width = picture.shape[1]
            frame = av.VideoFrame.from_ndarray(picture, format="rgb24")
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))


def arm_motion(length: int, rng: np.random.Generator) -> np.ndarray:
    """(length, 7): six joints along random cubic curves, and a gripper that closes and opens."""
    progress = np.linspace(0, 1, length)
    coefficients = rng.normal([[0], [1], [0], [1]], 0.3, (4, len(JOINT_NAMES)))
    curves = np.polynomial.chebyshev.chebvander(2 * progress - 1, 3) @ coefficients
    joints = curves + rng.normal(0, 0.003, curves.shape)
    closes_at = rng.uniform(0.25, 0.4)
    opens_at = rng.uniform(0.6, 0.8)
    is_closed = (progress > closes_at) & (progress < opens_at)
    return np.column_stack([joints, is_closed]).astype(np.float32)


def robot_dataset(
    folder: Path,
    episodes: int,
    length: int,
    size: tuple[int, int] | None,
    films: int = 4,
    tasks: int = 5,
    version: str = "v3.0",
    max_wait: int = 0,
    seed: int = 0,
) -> Path:
    """Episodes take turns at a few `films`, since encoding gigabytes would take hours.

    `size` is the height and width of the pictures, or None for no camera. Each episode waits for up to
    `max_wait` of its frames at either end.
    """
    vector = Feature(dtype="float32", shape=[len(JOINT_NAMES) + 1], names=[*JOINT_NAMES, "gripper"])
    features = {"observation.state": vector, "action": vector}
    camera_stats = {}
    film_folder = None
    height = 0
    if size:
        height, width = size
        features[CAMERA] = Feature(dtype="video", shape=[height, width, 3], names=["height", "width", "channels"])
        camera_stats[CAMERA] = picture_stats(scene(1, height, width, seed=0))
        film_folder = once(folder / f"films-{height}-{length}-{films}", partial(_write_films, films, length, size))

    def outgoing_episodes() -> Iterator[OutgoingEpisode]:
        rng = np.random.default_rng(seed)
        for number in range(episodes):
            waits = rng.integers(max_wait, size=2) if max_wait else (0, 0)
            motion = np.pad(arm_motion(length - sum(waits), rng), (waits, (0, 0)), mode="edge")
            clips = {}
            if film_folder:
                clips[CAMERA] = read_clip(Span(film_folder / f"{number % films}.mp4", length, FPS))
            yield OutgoingEpisode(
                task_indices=np.full(length, number % tasks),
                columns={"observation.state": motion, "action": motion},
                clips=clips,
                camera_stats=camera_stats,
            )

    task_texts = [f"task {number}" for number in range(tasks)]
    blueprint = Blueprint(fps=FPS, features=features, tasks=task_texts, episode_count=episodes)
    root = folder / f"robot-{episodes}-{length}-{height}-{version}-{max_wait}-{seed}"
    return once(root, lambda staging: write_dataset(staging, blueprint, outgoing_episodes(), version))


def _write_films(count: int, length: int, size: tuple[int, int], folder: Path) -> None:
    for film in range(count):
        write_video(folder / f"{film}.mp4", scene(length, *size, seed=film), AV1)
