"""A drawn arm on a tabletop, seen from above: three tasks, with a few flaws planted."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from lerobot_sieve.dataset.features import Feature
from lerobot_sieve.dataset.writing.blueprint import Blueprint, OutgoingEpisode
from lerobot_sieve.dataset.writing.camera_stats import picture_stats
from lerobot_sieve.dataset.writing.writer import write_dataset
from lerobot_sieve.video.encode import encode_pictures

FPS, SIDE, CAMERA = 15, 96, "observation.images.top"
TASKS = ["put the red block in the bowl", "put the blue block on the mat", "press the green button"]
COLOURS = [("#d9453a", "#f2e3c2"), ("#2f6fd6", "#8a6d4b"), ("#37a45c", None)]
FLAWS = {2: "shaky", 7: "hesitant", 12: "fumbled", 17: "abandoned", 22: "fumbled", 27: "abandoned", 30: "shaky"}
EPISODES = 36
HOME, SPEED, OPEN, CLOSED = np.array([0.5, 0.85]), 0.035, 1.0, 0.0


def write_arm_dataset(folder: Path, seed: int = 0) -> None:
    vector = Feature("float32", [3], ["x", "y", "gripper"])
    camera = Feature("video", [SIDE, SIDE, 3], ["height", "width", "channels"])
    features = {CAMERA: camera, "observation.state": vector, "action": vector}
    rng = np.random.default_rng(seed)
    episodes = (_episode(index % len(TASKS), FLAWS.get(index), rng) for index in range(EPISODES))
    write_dataset(folder, Blueprint(FPS, features, TASKS, EPISODES, {"robot_type": "drawn_arm"}), episodes, "v3.0")


def _episode(task: int, flaw: str | None, rng: np.random.Generator) -> OutgoingEpisode:
    thing, goal = rng.uniform([0.15, 0.2], [0.35, 0.45]), rng.uniform([0.68, 0.2], [0.82, 0.4])
    if task:
        thing[0], goal[0] = 1 - thing[0], 1 - goal[0]
    actions = np.array(list(_commands(thing, goal if task < 2 else None, flaw)), np.float32)
    actions[:, :2] += rng.normal(0, 0.022 if flaw == "shaky" else 0.001, (len(actions), 2))
    actions = actions[: len(actions) // 3] if flaw == "abandoned" else actions
    states, pictures = np.vstack([actions[:1], actions[:-1]]), []
    for state in states:
        thing = state[:2] if state[2] == CLOSED else thing
        pictures.append(_draw(task, state, thing, goal))
    columns = {"observation.state": states, "action": actions}
    clips, stats = {CAMERA: encode_pictures(pictures, FPS)}, {CAMERA: picture_stats(pictures[::10])}
    return OutgoingEpisode(np.full(len(actions), task), columns, clips, stats)


def _commands(thing: np.ndarray, goal: np.ndarray | None, flaw: str | None) -> Iterator[list[float]]:
    stops = [(thing, OPEN)]
    if goal is not None:
        dropped_at = 0.7 * thing + 0.3 * goal
        slip = [(dropped_at, CLOSED), (dropped_at + [0.08, 0.2], OPEN), (dropped_at, OPEN)] if flaw == "fumbled" else []
        stops += [*slip, (goal, CLOSED)]
    at = HOME
    for stop, opening in [*stops, (HOME, OPEN)]:
        steps = max(6, int(np.linalg.norm(stop - at) / SPEED))
        for step, progress in enumerate((1 - np.cos(np.linspace(0, np.pi, steps))) / 2):
            is_waiting = flaw == "hesitant" and step == steps // 2
            yield from [[*(at + progress * (stop - at)), opening]] * (14 if is_waiting else 1)
        at = stop


def _draw(task: int, state: np.ndarray, thing: np.ndarray, goal: np.ndarray) -> np.ndarray:
    image = Image.new("RGB", (2 * SIDE, 2 * SIDE), "#c9ced4")
    pen, (thing_colour, goal_colour) = ImageDraw.Draw(image), COLOURS[task]

    def box(centre: np.ndarray, half_width: float, half_height: float) -> list[float]:
        return (
            np.concatenate([centre - [half_width, half_height], centre + [half_width, half_height]]) * image.width
        ).tolist()

    if goal_colour:
        (pen.rectangle if task else pen.ellipse)(box(goal, 0.12, 0.12), goal_colour, "#55504a", 2)
    (pen.rectangle if goal_colour else pen.ellipse)(box(thing, 0.05, 0.05), thing_colour)
    hand = state[:2].astype(float)
    pen.line((np.array([0.5, 1.1, hand[0], hand[1] + 0.08]) * image.width).tolist(), "#4c5560", 14)
    gap = 0.062 + 0.045 * state[2]
    pen.rectangle(box(hand + [0, 0.08], gap, 0.018), "#23282e")
    for side in (-1, 1):
        pen.rectangle(box(hand + [side * gap, 0.02], 0.013, 0.07), "#23282e")
    return np.asarray(image.reduce(2))
