"""Draw a right hand over a textured table, as a head camera would see it. Sizes and colours were chosen by eye."""

from collections.abc import Iterator

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from lerobot_sieve.hands.recordings import INDEX_KNUCKLE, OUTER_KNUCKLE, SIDES, TIPS, WRIST

HEIGHT = 96
WIDTH = 128
MARGIN = 32  # Pixels of table beyond each edge of the picture, for the head to sway over.
TABLE_SIZE = (WIDTH + 2 * MARGIN, HEIGHT + 2 * MARGIN)
GRAIN = 4  # Pixels.
PIXELS_PER_METRE = 260
# From the world to the picture's right and down, for a head that looks 60 degrees down.
PROJECTION = np.array([[1, 0], [0, -0.5], [0, 0.87]])
HALF_WRIST = np.array([7, 0])
FINGER_COLOURS = ("#a8683c", "#f4cfae")  # They alternate, so that optical flow can tell the fingers apart.


def film(
    points: np.ndarray, rng: np.random.Generator, head_motion: float, is_reversed: bool = False
) -> Iterator[np.ndarray]:
    """A (HEIGHT, WIDTH, 3) picture for each frame of `points`, which are as in Landmarks.

    The head sways by `head_motion` pixels. If `is_reversed`, the hand is seen to move the opposite way.
    """
    table = _table(rng)
    hands = _in_pixels(points[:, SIDES.index("right")], is_reversed)
    corners = MARGIN + head_motion * _sway(len(points), rng)
    for hand, (left, top) in zip(hands, corners, strict=True):
        scene = table.copy()
        _draw_hand(ImageDraw.Draw(scene), hand)
        shift = (1, 0, left, 0, 1, top)
        view = scene.transform((WIDTH, HEIGHT), Image.Transform.AFFINE, shift, Image.Resampling.BILINEAR)
        yield np.asarray(view)


def _table(rng: np.random.Generator) -> Image.Image:
    width, height = TABLE_SIZE
    brightness = rng.integers(70, 200, (height // GRAIN, width // GRAIN, 1))
    tint = rng.uniform(0.7, 1, 3)
    grains = Image.fromarray((brightness * tint).astype(np.uint8))
    return grains.resize(TABLE_SIZE).filter(ImageFilter.BLUR)


def _in_pixels(hand_points: np.ndarray, is_reversed: bool) -> np.ndarray:
    """(frames, points, 2), about the middle of the table."""
    projected = hand_points @ PROJECTION
    centred = projected - projected.mean((0, 1))
    if is_reversed:
        wrists = projected[:, [WRIST]]
        centred = centred - 2 * (wrists - wrists.mean(0))
    return centred * PIXELS_PER_METRE + np.divide(TABLE_SIZE, 2)


def _sway(frame_count: int, rng: np.random.Generator) -> np.ndarray:
    """(frames, 2), from -1 to 1."""
    cycles = rng.uniform(0.6, 1.6, 2)
    phases = rng.uniform(0, 6, 2)
    one_cycle = np.linspace(0, 2 * np.pi, frame_count)[:, None]
    return np.sin(one_cycle * cycles + phases)


def _draw_hand(pen: ImageDraw.ImageDraw, hand: np.ndarray) -> None:
    wrist = hand[WRIST]
    index = hand[INDEX_KNUCKLE]
    outer = hand[OUTER_KNUCKLE]
    palm = [wrist - HALF_WRIST, index, outer, wrist + HALF_WRIST]
    pen.polygon([tuple(corner) for corner in palm], fill="#e8b48c", outline="#5a3a24", width=2)
    knuckles = [index + (outer - index) * step / 3 for step in range(4)]
    roots = [wrist, *knuckles]
    for finger, (root, tip) in enumerate(zip(roots, hand[TIPS], strict=True)):
        pen.line([*root, *tip], fill=FINGER_COLOURS[finger % 2], width=6)
