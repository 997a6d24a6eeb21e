"""A generated dataset of an arm on a tabletop: three tasks, with a few flaws planted.

A place is as in tabletop.py. All the numbers here are made up, and measure no real arm.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from lerobot_sieve.dataset.features import Feature
from lerobot_sieve.dataset.writing.blueprint import Blueprint, OutgoingEpisode
from lerobot_sieve.dataset.writing.writer import write_dataset
from lerobot_sieve.demo.recorded import camera_feature, filmed_episode
from lerobot_sieve.demo.tabletop import SIDE, Shape, Task, draw_tabletop

FPS = 15
CAMERA = "observation.images.top"
EPISODES = 36
FLAWS = {2: "shaky", 7: "hesitant", 12: "fumbled", 17: "abandoned", 22: "fumbled", 27: "abandoned", 30: "shaky"}
TASKS = [
    Task(
        words="put the red block in the bowl",
        thing=Shape("#d9453a", is_round=False),
        goal=Shape("#f2e3c2", is_round=True),
        is_mirrored=False,
    ),
    Task(
        words="put the blue block on the mat",
        thing=Shape("#2f6fd6", is_round=False),
        goal=Shape("#8a6d4b", is_round=False),
        is_mirrored=True,
    ),
    Task(words="press the green button", thing=Shape("#37a45c", is_round=True), goal=None, is_mirrored=True),
]

HOME = np.array([0.5, 0.85])
OPEN = 1.0
CLOSED = 0.0
SPEED = 0.035  # Picture widths a frame.
MIN_MOVE_FRAMES = 6
HESITATION_FRAMES = 14
STEADY_NOISE = 0.001
SHAKY_NOISE = 0.022


@dataclass(frozen=True)
class Move:
    to: np.ndarray
    opening: float  # Of the gripper, all the way there.


def write_arm_dataset(folder: Path, seed: int = 0, longest_wait: int = 0) -> None:
    """Each episode waits at either end, for up to `longest_wait` frames."""
    vector = Feature(dtype="float32", shape=[3], names=["x", "y", "gripper"])
    blueprint = Blueprint(
        fps=FPS,
        features={CAMERA: camera_feature(SIDE, SIDE), "observation.state": vector, "action": vector},
        tasks=[task.words for task in TASKS],
        episode_count=EPISODES,
        info={"robot_type": "drawn_arm"},
    )
    rng = np.random.default_rng(seed)
    waits = np.random.default_rng(seed).integers(longest_wait + 1, size=(EPISODES, 2))
    episodes = (_episode(index % len(TASKS), FLAWS.get(index), waits[index], rng) for index in range(EPISODES))
    write_dataset(folder, blueprint, episodes, "v3.0")


def _episode(task_index: int, flaw: str | None, waits: np.ndarray, rng: np.random.Generator) -> OutgoingEpisode:
    task = TASKS[task_index]
    thing_at = rng.uniform([0.15, 0.2], [0.35, 0.45])
    goal_at = rng.uniform([0.68, 0.2], [0.82, 0.4])
    if task.is_mirrored:
        thing_at[0] = 1 - thing_at[0]
        goal_at[0] = 1 - goal_at[0]

    actions = _actions(_moves(task, thing_at, goal_at, flaw), flaw, rng)
    actions = np.pad(actions, [waits.tolist(), [0, 0]], mode="edge")
    states = np.vstack([actions[:1], actions[:-1]])  # The arm is one frame behind its commands.
    pictures = []
    for state in states:
        if state[2] == CLOSED:
            thing_at = state[:2]
        pictures.append(draw_tabletop(task, state, thing_at, goal_at))
    return filmed_episode(task_index, {"observation.state": states, "action": actions}, CAMERA, pictures, FPS)


def _moves(task: Task, thing_at: np.ndarray, goal_at: np.ndarray, flaw: str | None) -> list[Move]:
    moves = [Move(thing_at, OPEN)]
    if task.goal is not None:
        if flaw == "fumbled":  # It drops the thing on the way, backs off, and comes back for it.
            dropped_at = 0.7 * thing_at + 0.3 * goal_at
            moves += [Move(dropped_at, CLOSED), Move(dropped_at + [0.08, 0.2], OPEN), Move(dropped_at, OPEN)]
        moves.append(Move(goal_at, CLOSED))
    moves.append(Move(HOME, OPEN))
    return moves


def _actions(moves: list[Move], flaw: str | None, rng: np.random.Generator) -> np.ndarray:
    """(frames, 3): the gripper's place and its opening."""
    commands = []
    start = HOME
    for move in moves:
        commands += _commands(start, move, hesitates=flaw == "hesitant")
        start = move.to
    actions = np.array(commands, np.float32)
    noise = SHAKY_NOISE if flaw == "shaky" else STEADY_NOISE
    actions[:, :2] += rng.normal(0, noise, (len(actions), 2))
    if flaw == "abandoned":
        return actions[: len(actions) // 3]
    return actions


def _commands(start: np.ndarray, move: Move, hesitates: bool) -> list[list[float]]:
    """A straight line that starts and ends slowly."""
    frame_count = max(MIN_MOVE_FRAMES, int(np.linalg.norm(move.to - start) / SPEED))
    progresses = (1 - np.cos(np.linspace(0, np.pi, frame_count))) / 2
    commands = []
    for frame, progress in enumerate(progresses):
        x, y = start + progress * (move.to - start)
        repeats = HESITATION_FRAMES if hesitates and frame == frame_count // 2 else 1
        commands += [[x, y, move.opening]] * repeats
    return commands
