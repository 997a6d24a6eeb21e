"""Draw an arm and the things on its table, seen from above.

A place is (x, y), from 0 to 1 across the picture and down it. The sizes and colours were chosen by eye.
"""

from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageDraw

SIDE = 96  # Pixels.
OVERSAMPLING = 2  # Drawing larger and then shrinking smooths the edges.
CANVAS_SIDE = OVERSAMPLING * SIDE
ARM_BASE = (0.5, 1.1)
PALM_BELOW_GRIP = 0.08


@dataclass(frozen=True)
class Shape:
    colour: str
    is_round: bool


@dataclass(frozen=True)
class Task:
    words: str
    thing: Shape  # What the gripper goes to first.
    goal: Shape | None  # Where it takes that, if anywhere.
    is_mirrored: bool  # The thing starts on the right.


def draw_tabletop(task: Task, state: np.ndarray, thing_at: np.ndarray, goal_at: np.ndarray) -> np.ndarray:
    """(SIDE, SIDE, 3) RGB. `state` is the gripper's place and its opening."""
    image = Image.new("RGB", (CANVAS_SIDE, CANVAS_SIDE), "#c9ced4")
    pen = ImageDraw.Draw(image)
    if task.goal is not None:
        _draw_shape(pen, task.goal, _box(goal_at, 0.12, 0.12), outline="#55504a")
    _draw_shape(pen, task.thing, _box(thing_at, 0.05, 0.05))
    _draw_arm(pen, state)
    return np.asarray(image.reduce(OVERSAMPLING))


def _draw_shape(pen: ImageDraw.ImageDraw, shape: Shape, box: list[float], outline: str | None = None) -> None:
    draw = pen.ellipse if shape.is_round else pen.rectangle
    draw(box, fill=shape.colour, outline=outline, width=2)


def _draw_arm(pen: ImageDraw.ImageDraw, state: np.ndarray) -> None:
    grip = state[:2].astype(float)
    palm = grip + [0, PALM_BELOW_GRIP]
    half_gap = 0.062 + 0.045 * state[2]
    pen.line(_in_pixels(np.append(ARM_BASE, palm)), fill="#4c5560", width=14)
    pen.rectangle(_box(palm, half_gap, 0.018), fill="#23282e")
    for side in (-1, 1):
        finger = grip + [side * half_gap, 0.02]
        pen.rectangle(_box(finger, 0.013, 0.07), fill="#23282e")


def _box(centre: np.ndarray, half_width: float, half_height: float) -> list[float]:
    half_size = [half_width, half_height]
    return _in_pixels(np.append(centre - half_size, centre + half_size))


def _in_pixels(coordinates: np.ndarray) -> list[float]:
    return (coordinates * CANVAS_SIDE).tolist()
