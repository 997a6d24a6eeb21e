"""Generated hands with known skills: a robot that stores its hands as keypoints, and humans in EgoDex's layout.

The world has y up and -z ahead. All the numbers here are made up, at about the size of a person.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np
from scipy.spatial.transform import Rotation

from lerobot_sieve.dataset.features import Feature
from lerobot_sieve.dataset.writing.blueprint import Blueprint, OutgoingEpisode
from lerobot_sieve.dataset.writing.writer import write_dataset
from lerobot_sieve.demo.filming import HEIGHT, WIDTH, film
from lerobot_sieve.demo.recorded import camera_feature, filmed_episode
from lerobot_sieve.demo.skills import SKILLS
from lerobot_sieve.hands import egodex
from lerobot_sieve.hands.hand_columns import KEYPOINT_COUNT, KEYPOINTS
from lerobot_sieve.hands.recordings import FINGERS, POINT_COUNT, SIDES, TIPS, WRIST
from lerobot_sieve.hands.tracks import one_frame_later
from lerobot_sieve.video.copy import VideoFile
from lerobot_sieve.video.encode import encode_pictures

SECONDS = 2.4
ROBOT_FPS = 20
CAMERA = "observation.images.head"
KEYPOINT_COLUMNS = [f"observation.hand_{side}" for side in SIDES]
HUMAN_HEAD_MOTION = 14  # Pixels. The robot's head is still.

# Of a right hand, in metres: x toward the fingers, y toward the little finger, z out of the palm.
KNUCKLES = np.array([[0.025, -0.03, 0.01], [0.09, -0.03, 0], [0.094, -0.01, 0], [0.092, 0.01, 0], [0.09, 0.03, 0]])
FINGER_LENGTHS = np.array([0.09, 0.086, 0.094, 0.088, 0.072])
FULL_BEND = 3  # Radians, at a curl of 1.
RESTING_CURL = 0.3
MIRRORED = np.array([1, -1, 1])  # From a right hand to a left.

PALM_DOWN = Rotation.from_matrix([[0, 1, 0], [0, 0, -1], [-1, 0, 0]])
RIGHT_WRIST = np.array([0.12, 1.0, -0.35])
LEFT_WRIST = np.array([-0.2, 0.98, -0.3])
BODY_POSITIONS = {"leftArm": [-0.18, 1.25, 0], "rightArm": [0.18, 1.25, 0], "hip": [0, 0.75, 0]}
TRACKING_NOISE = 0.0002  # Metres.


@dataclass(frozen=True)
class Performance:
    """What one episode says, does and shows. In a decoy these disagree."""

    instruction: str
    motion: str  # The skill that the hand's numbers follow.
    pose: str | None = None  # The skill whose hand shape it has, if another.
    looks_reversed: bool = False  # The video moves against the numbers.


def crowd(skills: list[str], each: int) -> dict[str, Performance]:
    """For each skill, `each` true examples and as many of three decoys. A name starts with the kind and the skill."""
    performances = {}
    for at, skill in enumerate(skills):
        other_skills = skills[at + 1 :] + skills[:at]
        for number in range(each):
            other = other_skills[number % len(other_skills)]
            words = SKILLS[skill].words
            other_words = SKILLS[other].words
            either_words = words if number % 2 else other_words
            by_kind = {
                "true": Performance(instruction=words, motion=skill),
                "same_words": Performance(instruction=words, motion=other, looks_reversed=True),
                "same_pose": Performance(instruction=other_words, motion=other, pose=skill, looks_reversed=True),
                "same_numbers": Performance(instruction=either_words, motion=skill, looks_reversed=True),
            }
            for kind, performance in by_kind.items():
                performances[f"{kind}/{skill}/{number}"] = performance
    return performances


def perform(performance: Performance, fps: float, rng: np.random.Generator) -> np.ndarray:
    """(frames, 2, POINT_COUNT, 3) in the world. The right hand works, and the left rests."""
    skill = SKILLS[performance.motion]
    frame_count = int(SECONDS * fps)

    # How this performer differs from others.
    pace = rng.uniform(0.9, 1.1)
    amplitude = rng.uniform(0.88, 1.12)
    facing = Rotation.from_rotvec(rng.normal(0, 0.1, 3)) * PALM_DOWN
    size = rng.uniform(0.9, 1.1)
    grip = SKILLS[performance.pose or performance.motion].curl + rng.normal(0, 0.04, len(FINGERS))
    start = RIGHT_WRIST + rng.normal(0, 0.02, 3)

    times = np.arange(frame_count) / fps * pace
    phases = 2 * np.pi * skill.frequency * times
    wave_terms = np.column_stack([times, np.sin(phases), np.cos(phases) - 1]) * amplitude
    wrists = start + size * facing.apply(wave_terms @ np.transpose(skill.path))
    rotations = facing * Rotation.from_rotvec(wave_terms @ np.transpose(skill.turn))
    curls = grip + np.outer(np.sin(phases), skill.squeeze)
    right = wrists[:, None] + size * hand_points(curls) @ rotations.as_matrix().swapaxes(1, 2)

    resting = hand_points(np.full((frame_count, len(FINGERS)), RESTING_CURL)) * MIRRORED
    left = LEFT_WRIST + size * resting @ facing.as_matrix().T

    noise = rng.normal(0, TRACKING_NOISE, (frame_count, len(SIDES), POINT_COUNT, 3))
    return np.stack([left, right], axis=1) + noise


def hand_points(curls: np.ndarray) -> np.ndarray:
    """(frames, 5) to (frames, POINT_COUNT, 3) in the palm's frame. Each finger bends as an arc."""
    bend = FULL_BEND * curls.clip(0.01, 1)
    along = np.sin(bend) / bend
    out_of_palm = (1 - np.cos(bend)) / bend
    reaches = np.stack([along, np.zeros_like(bend), out_of_palm], axis=-1) * FINGER_LENGTHS[:, None]
    reaches[:, 0, 1] = 0.05 * (curls[:, 0] - 0.6)  # The thumb also swings across the palm.
    palm = [np.zeros(3), KNUCKLES[FINGERS.index("index")], KNUCKLES[FINGERS.index("little")]]
    return np.concatenate([np.broadcast_to(palm, (len(curls), 3, 3)), KNUCKLES + reaches], axis=1)


def write_humans(folder: Path, performances: dict[str, Performance], seed: int = 0) -> None:
    """One EgoDex episode for each name."""
    rng = np.random.default_rng(seed)
    for name, performance in performances.items():
        points = perform(performance, egodex.FPS, rng)
        pictures = film(points, rng, HUMAN_HEAD_MOTION, performance.looks_reversed)
        write_egodex_episode(folder / name, points, performance.instruction, pictures)


def write_egodex_episode(
    stem: Path, points: np.ndarray, instruction: str, pictures: Iterator[np.ndarray] | None
) -> None:
    """Write <stem>.hdf5, and <stem>.mp4 if there are pictures."""
    stem.parent.mkdir(parents=True, exist_ok=True)
    frame_count = len(points)
    by_hand_joint = points.reshape(frame_count, -1, 3).swapaxes(0, 1)
    positions_of = dict(zip(egodex.HAND_JOINTS, by_hand_joint, strict=True)) | BODY_POSITIONS
    with h5py.File(stem.with_suffix(".hdf5"), "w") as file:
        file.attrs["llm_description"] = instruction
        for joint, positions in positions_of.items():
            transforms = np.tile(np.eye(4, dtype=np.float32), (frame_count, 1, 1))
            transforms[:, :3, 3] = positions
            file[f"transforms/{joint}"] = transforms
    if pictures is not None:
        clip = encode_pictures(pictures, egodex.FPS)
        video = VideoFile(stem.with_suffix(".mp4"), clip, egodex.FPS)
        video.append(clip)
        video.close()


def write_hand_robot(folder: Path, skills: list[str], seed: int = 1) -> None:
    """A LeRobot dataset with one episode for each entry of `skills`."""
    tasks = list(dict.fromkeys(SKILLS[skill].words for skill in skills))
    keypoints = Feature(dtype="float32", shape=[KEYPOINT_COUNT * 3])
    vector = Feature(dtype="float32", shape=[4], names=["x", "y", "z", "pinch"])
    features = {
        CAMERA: camera_feature(HEIGHT, WIDTH),
        **dict.fromkeys(KEYPOINT_COLUMNS, keypoints),
        "observation.state": vector,
        "action": vector,
    }
    blueprint = Blueprint(
        fps=ROBOT_FPS, features=features, tasks=tasks, episode_count=len(skills), info={"robot_type": "drawn_hands"}
    )
    rng = np.random.default_rng(seed)
    episodes = (_robot_episode(skill, tasks.index(SKILLS[skill].words), rng) for skill in skills)
    write_dataset(folder, blueprint, episodes, "v3.0")


def _robot_episode(skill: str, task_index: int, rng: np.random.Generator) -> OutgoingEpisode:
    points = perform(Performance(instruction="", motion=skill), ROBOT_FPS, rng)
    frame_count = len(points)
    columns = {}
    for side, column in enumerate(KEYPOINT_COLUMNS):
        keypoints = np.zeros((frame_count, KEYPOINT_COUNT, 3), np.float32)
        keypoints[:, KEYPOINTS] = points[:, side]
        columns[column] = keypoints.reshape(frame_count, -1)

    right = points[:, SIDES.index("right")]
    tips = right[:, TIPS]
    pinch = np.linalg.norm(tips[:, FINGERS.index("thumb")] - tips[:, FINGERS.index("index")], axis=1)
    states = np.column_stack([right[:, WRIST], pinch]).astype(np.float32)
    columns["observation.state"] = states
    columns["action"] = one_frame_later(states)

    pictures = list(film(points, rng, head_motion=0))
    return filmed_episode(task_index, columns, CAMERA, pictures, ROBOT_FPS)
