"""Generated hands with known skills: a robot that stores its hands as keypoints, and humans in EgoDex's layout."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np
from PIL import Image, ImageDraw, ImageFilter
from scipy.spatial.transform import Rotation

from lerobot_sieve.dataset.features import Feature
from lerobot_sieve.dataset.writing.blueprint import Blueprint, OutgoingEpisode
from lerobot_sieve.dataset.writing.camera_stats import picture_stats
from lerobot_sieve.dataset.writing.writer import write_dataset
from lerobot_sieve.hands import egodex
from lerobot_sieve.hands.hand_columns import KEYPOINTS
from lerobot_sieve.hands.recordings import POINT_COUNT
from lerobot_sieve.video.copy import VideoFile
from lerobot_sieve.video.encode import encode_pictures

SECONDS, ROBOT_FPS, CAMERA = 2.4, 20, "observation.images.head"
HEIGHT, WIDTH, MARGIN, PIXELS_PER_METRE = 96, 128, 32, 260
# Of a right hand, palm down: x toward the fingers, y toward the little finger, z out of the palm.
KNUCKLES = np.array([[0.025, -0.03, 0.01], [0.09, -0.03, 0], [0.094, -0.01, 0], [0.092, 0.01, 0], [0.09, 0.03, 0]])
FINGER_LENGTHS = np.array([0.09, 0.086, 0.094, 0.088, 0.072])
PALM_DOWN = Rotation.from_matrix([[0, 1, 0], [0, 0, -1], [-1, 0, 0]])  # In a world with y up and -z ahead.
SHOULDERS = {"leftArm": [-0.18, 1.25, 0], "rightArm": [0.18, 1.25, 0], "hip": [0, 0.75, 0]}


@dataclass(frozen=True)
class Skill:
    """Each triple is a motion over time t: a t + b sin(2 pi f t) + c cos(2 pi f t)."""

    words: str
    frequency: float
    path: tuple[tuple[float, float, float], ...]  # In metres, along the palm's x, y and z.
    turn: tuple[tuple[float, float, float], ...]  # In radians, about them.
    curl: tuple[float, ...]  # Of each finger, from 0 to 1.
    squeeze: tuple[float, ...] = (0, 0, 0, 0, 0)


STILL = (0, 0, 0)
SKILLS = {
    "wipe": Skill(
        "wipe the table with the cloth",
        0.8,
        ((0, 0.05, 0), (0, 0, 0.07), STILL),
        (STILL,) * 3,
        (0.1, 0.1, 0.1, 0.1, 0.1),
    ),
    "pour": Skill(
        "pour water from the cup",
        0.3,
        (STILL, (-0.07, 0, 0), (-0.03, 0, 0)),
        ((-0.7, 0, 0), STILL, STILL),
        (0.5, 0.5, 0.5, 0.5, 0.5),
    ),
    "pull": Skill("pull the drawer open", 0.3, ((-0.1, 0, 0), STILL, STILL), (STILL,) * 3, (0.2, 0.7, 0.7, 0.7, 0.7)),
    "place": Skill(
        "pick up the block and place it",
        0.4,
        ((0.04, 0, 0), (0.08, 0, 0), (0, 0, 0.05)),
        (STILL,) * 3,
        (0.4, 0.45, 0.3, 0.2, 0.15),
        (0.2, 0.2, 0.1, 0, 0),
    ),
    "drill": Skill(
        "drill a hole in the board",
        1.5,
        ((0.05, 0, 0), STILL, (0.02, 0, 0)),
        (STILL, (0, 0.25, 0), STILL),
        (0.6, 0.4, 0.9, 0.9, 0.9),
        (0, 0.3, 0, 0, 0),
    ),
}


@dataclass(frozen=True)
class Performance:
    instruction: str
    motion: str  # The skill that the hand's numbers follow.
    pose: str | None = None  # The skill whose hand shape it has, if another.
    looks_reversed: bool = False  # The video moves against the numbers.


def perform(performance: Performance, fps: float, rng: np.random.Generator) -> np.ndarray:
    """(frames, 2, POINT_COUNT, 3) in the world. The right hand works, and the left rests."""
    skill, times = SKILLS[performance.motion], np.arange(int(SECONDS * fps)) / fps * rng.uniform(0.9, 1.1)
    phase = 2 * np.pi * skill.frequency * times
    basis = np.c_[times, np.sin(phase), np.cos(phase) - 1] * rng.uniform(0.88, 1.12)
    facing, size = Rotation.from_rotvec(rng.normal(0, 0.1, 3)) * PALM_DOWN, rng.uniform(0.9, 1.1)
    curls = (
        SKILLS[performance.pose or performance.motion].curl
        + rng.normal(0, 0.04, 5)
        + np.outer(np.sin(phase), skill.squeeze)
    )
    wrists = [0.12, 1.0, -0.35] + rng.normal(0, 0.02, 3) + size * facing.apply(basis @ np.transpose(skill.path))
    turns = (facing * Rotation.from_rotvec(basis @ np.transpose(skill.turn))).as_matrix()
    right = wrists[:, None] + size * hand_points(curls) @ turns.swapaxes(1, 2)
    left = [-0.2, 0.98, -0.3] + size * (hand_points(np.full((len(times), 5), 0.3)) * [1, -1, 1]) @ facing.as_matrix().T
    return np.stack([left, right], axis=1) + rng.normal(0, 0.0002, (len(times), 2, POINT_COUNT, 3))


def hand_points(curls: np.ndarray) -> np.ndarray:
    """(frames, 5) to (frames, POINT_COUNT, 3) in the palm's frame. Each finger bends as an arc."""
    bend = 3 * curls.clip(0.01, 1)
    tips = (
        np.stack([np.sin(bend) / bend, np.zeros_like(bend), (1 - np.cos(bend)) / bend], axis=-1)
        * FINGER_LENGTHS[:, None]
    )
    tips[:, 0, 1] = 0.05 * (curls[:, 0] - 0.6)
    fixed = np.broadcast_to([np.zeros(3), KNUCKLES[1], KNUCKLES[4]], (len(curls), 3, 3))
    return np.concatenate([fixed, KNUCKLES + tips], axis=1)


def film(
    points: np.ndarray, rng: np.random.Generator, head_motion: float, is_reversed: bool = False
) -> Iterator[np.ndarray]:
    """A view of the working hand over a textured table, from a head that sways by `head_motion` pixels."""
    noise = rng.integers(70, 200, ((HEIGHT + 2 * MARGIN) // 4, (WIDTH + 2 * MARGIN) // 4, 1)) * rng.uniform(0.7, 1, 3)
    table = (
        Image.fromarray(noise.astype(np.uint8))
        .resize((WIDTH + 2 * MARGIN, HEIGHT + 2 * MARGIN))
        .filter(ImageFilter.BLUR)
    )
    seen = points[:, 1] @ np.array([[1, 0], [0, -0.5], [0, 0.87]])
    moves = seen[:, :1] - seen[:, :1].mean(0)
    pixels = (seen - seen.mean((0, 1)) - 2 * moves * is_reversed) * PIXELS_PER_METRE + np.divide(table.size, 2)
    sway = head_motion * np.sin(
        np.linspace(0, 2 * np.pi, len(points))[:, None] * rng.uniform(0.6, 1.6, 2) + rng.uniform(0, 6, 2)
    )
    for (wrist, index, outer, *tips), (left, top) in zip(pixels, MARGIN + sway, strict=True):
        image = table.copy()
        pen = ImageDraw.Draw(image)
        pen.polygon([tuple(point) for point in (wrist - [7, 0], index, outer, wrist + [7, 0])], "#e8b48c", "#5a3a24", 2)
        for finger, tip in enumerate(tips):
            root = wrist if finger == 0 else index + (outer - index) * (finger - 1) / 3
            pen.line([*root, *tip], "#f4cfae" if finger % 2 else "#a8683c", 6)
        yield np.asarray(
            image.transform((WIDTH, HEIGHT), Image.Transform.AFFINE, (1, 0, left, 0, 1, top), Image.Resampling.BILINEAR)
        )


def write_egodex_episode(
    stem: Path, points: np.ndarray, instruction: str, pictures: Iterator[np.ndarray] | None
) -> None:
    stem.parent.mkdir(parents=True, exist_ok=True)
    body = np.broadcast_to([SHOULDERS[joint] for joint in egodex.BODY_JOINTS], (len(points), 3, 3))
    with h5py.File(stem.with_suffix(".hdf5"), "w") as file:
        file.attrs["llm_description"] = instruction
        for joint, positions in zip(
            egodex.JOINTS, np.hstack([points.reshape(len(points), -1, 3), body]).swapaxes(0, 1), strict=True
        ):
            transforms = np.tile(np.eye(4, dtype=np.float32), (len(points), 1, 1))
            transforms[:, :3, 3] = positions
            file[f"transforms/{joint}"] = transforms
    if pictures is not None:
        clip = encode_pictures(pictures, egodex.FPS)
        video = VideoFile(stem.with_suffix(".mp4"), clip, egodex.FPS)
        video.append(clip)
        video.close()


def write_humans(folder: Path, performances: dict[str, Performance], seed: int = 0) -> None:
    rng = np.random.default_rng(seed)
    for name, performance in performances.items():
        points = perform(performance, egodex.FPS, rng)
        write_egodex_episode(
            folder / name, points, performance.instruction, film(points, rng, 14, performance.looks_reversed)
        )


def write_hand_robot(folder: Path, skills: list[str], seed: int = 1) -> None:
    rng, tasks = np.random.default_rng(seed), list(dict.fromkeys(SKILLS[skill].words for skill in skills))

    def episode(skill: str) -> OutgoingEpisode:
        points = perform(Performance("", skill), ROBOT_FPS, rng)
        keypoints = np.zeros((len(points), 2, 21, 3), np.float32)
        keypoints[:, :, KEYPOINTS] = points
        state = np.c_[points[:, 1, 0], np.linalg.norm(points[:, 1, 3] - points[:, 1, 4], axis=1)].astype(np.float32)
        columns = {
            f"observation.hand_{side}": keypoints[:, at].reshape(-1, 63) for at, side in enumerate(("left", "right"))
        }
        columns |= {"observation.state": state, "action": np.vstack([state[1:], state[-1:]])}
        pictures = list(film(points, rng, 0))
        clips, stats = {CAMERA: encode_pictures(pictures, ROBOT_FPS)}, {CAMERA: picture_stats(pictures[::10])}
        return OutgoingEpisode(np.full(len(points), tasks.index(SKILLS[skill].words)), dict(columns), clips, stats)

    own = Feature("float32", [4], ["x", "y", "z", "pinch"])
    features = {f"observation.hand_{side}": Feature("float32", [63]) for side in ("left", "right")}
    camera = Feature("video", [HEIGHT, WIDTH, 3], ["height", "width", "channels"])
    blueprint = Blueprint(
        ROBOT_FPS,
        {CAMERA: camera, **features, "observation.state": own, "action": own},
        tasks,
        len(skills),
        {"robot_type": "drawn_hands"},
    )
    write_dataset(folder, blueprint, map(episode, skills), "v3.0")


def crowd(skills: list[str], each: int) -> dict[str, Performance]:
    """For each skill, true examples and as many of three decoys. A name starts with the kind and the skill."""
    performances: dict[str, Performance] = {}
    for at, skill in enumerate(skills):
        for number in range(each):
            other = skills[(at + 1 + number % (len(skills) - 1)) % len(skills)]
            words, others_words = SKILLS[skill].words, SKILLS[other].words
            performances |= {
                f"true/{skill}/{number}": Performance(words, skill),
                f"same_words/{skill}/{number}": Performance(words, other, looks_reversed=True),
                f"same_pose/{skill}/{number}": Performance(others_words, other, pose=skill, looks_reversed=True),
                f"same_numbers/{skill}/{number}": Performance(
                    words if number % 2 else others_words, skill, looks_reversed=True
                ),
            }
    return performances
