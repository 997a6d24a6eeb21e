"""Generated inputs. Each is made once in the benchmark's folder."""

from collections.abc import Callable, Iterator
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

CAMERA, FPS = "observation.images.top", 30
# As lerobot records.
AV1 = ("libsvtav1", {"g": "2", "crf": "30", "preset": "12"})


def once(folder: Path, make: Callable[[Path], object]) -> Path:
    if not folder.exists():
        with staged(folder, (), "--folder") as staging:
            make(staging)
    return folder


def scene(count: int, height: int, width: int, seed: int) -> Iterator[np.ndarray]:
    """A textured view that drifts, with a block moving across it."""
    rng = np.random.default_rng(seed)
    layers = (
        cv2.resize(rng.random((height // n, width // n, 3), np.float32), (width + 64, height + 64)) for n in (40, 8, 3)
    )
    table = (sum(weight * layer for weight, layer in zip((150, 60, 30), layers, strict=True))).astype(np.uint8)
    for frame in range(count):
        top, left = (int(32 + 30 * np.sin(frame / period)) for period in (23, 31))
        picture, at = table[top : top + height, left : left + width].copy(), frame * width // count * 3 // 4
        picture[height // 3 : height // 2, at : at + width // 5] = (
            255 - table[: height // 2 - height // 3, : width // 5]
        )
        yield picture


def write_video(path: Path, pictures: Iterator[np.ndarray], codec: tuple[str, dict[str, str]]) -> None:
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec[0], FPS, options=codec[1])
        for picture in pictures:
            if not stream.codec_context.is_open:
                stream.height, stream.width = picture.shape[:2]
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, format="rgb24")))
        container.mux(stream.encode(None))


def arm_motion(length: int, rng: np.random.Generator) -> np.ndarray:
    """Six joints through random waypoints, and a gripper that closes and opens."""
    progress, waypoints = np.linspace(0, 1, length), rng.normal(np.arange(4)[:, None] % 2, 0.3, (4, 6))
    joints = np.polynomial.chebyshev.chebvander(2 * progress - 1, 3) @ waypoints + rng.normal(0, 0.003, (length, 6))
    return np.c_[joints, (progress > rng.uniform(0.25, 0.4)) & (progress < rng.uniform(0.6, 0.8))].astype(np.float32)


def robot_dataset(
    folder: Path,
    episodes: int,
    length: int,
    size: tuple[int, int] | None,
    films: int = 4,
    tasks: int = 5,
    version: str = "v3.0",
) -> Path:
    """Episodes take turns at a few `films`, since encoding gigabytes would take hours. `size` None has no camera."""

    def episode(number: int, rng: np.random.Generator) -> OutgoingEpisode:
        motion = arm_motion(length, rng)
        clips = {CAMERA: read_clip(Span(film_folder / f"{number % films}.mp4", length, FPS))} if size else {}
        return OutgoingEpisode(
            np.full(length, number % tasks), {"observation.state": motion, "action": motion}, clips, stats
        )

    def write_films(staging: Path) -> None:
        for film in range(films):
            write_video(staging / f"{film}.mp4", scene(length, *size, film), AV1)

    vector = Feature("float32", [7], [*"abcdef", "gripper"])
    features = {"observation.state": vector, "action": vector}
    stats = {CAMERA: picture_stats(scene(1, *size, 0))} if size else {}
    if size:
        film_folder = once(folder / f"films-{size[0]}-{length}-{films}", write_films)
        features[CAMERA] = Feature("video", [*size, 3], ["height", "width", "channels"])
    blueprint, rng = Blueprint(FPS, features, [f"task {n}" for n in range(tasks)], episodes), np.random.default_rng(0)
    name = f"robot-{episodes}-{length}-{size[0] if size else 0}-{version}"
    return once(
        folder / name,
        lambda staging: write_dataset(staging, blueprint, (episode(n, rng) for n in range(episodes)), version),
    )
