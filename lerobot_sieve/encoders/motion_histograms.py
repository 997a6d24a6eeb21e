"""What visibly moves between two frames, as a histogram of directions, once the head's own motion is taken out.

A turning head moves the whole picture by a homography H. What is left over is the hands and what they hold. So with
the optical flow f, each point x of a grid adds

    max(|r| - NOISE_PIXELS, 0) / (the number of points),    where r = x + f(x) - H(x),

to the two bins nearest the direction of r.
"""

import cv2
import numpy as np

DIRECTIONS = 8
# These are round figures. They are tested on generated video, and have not been calibrated on a large real pool.
GRID_STEP = 4  # Pixels.
NOISE_PIXELS = 0.4
RANSAC_ITERATIONS = 60


def motion_histogram(flow: np.ndarray) -> np.ndarray:
    """From (height, width, 2) in pixels to (DIRECTIONS,)."""
    x, y = _own_motion(flow).T
    strength = np.maximum(np.hypot(x, y) - NOISE_PIXELS, 0) / len(x)
    turns = np.arctan2(y, x) / (2 * np.pi)
    fractional_bin = turns * DIRECTIONS % DIRECTIONS
    lower_bin = fractional_bin.astype(int)
    upper_share = fractional_bin % 1
    bins = np.append(lower_bin, lower_bin + 1) % DIRECTIONS
    weights = np.append(strength * (1 - upper_share), strength * upper_share)
    return np.bincount(bins, weights, DIRECTIONS).astype(np.float32)


def _own_motion(flow: np.ndarray) -> np.ndarray:
    """(points, 2): r."""
    height, width, _ = flow.shape
    columns = np.arange(0, width, GRID_STEP)
    rows = np.arange(0, height, GRID_STEP)
    grid = np.stack(np.meshgrid(columns, rows), axis=-1).astype(np.float32)
    before = grid.reshape(-1, 1, 2)
    after = before + flow[::GRID_STEP, ::GRID_STEP].reshape(-1, 1, 2)
    head_motion, _ = cv2.findHomography(before, after, cv2.RANSAC, NOISE_PIXELS, maxIters=RANSAC_ITERATIONS)
    moved_by_head = before if head_motion is None else cv2.perspectiveTransform(before, head_motion)
    return (after - moved_by_head)[:, 0]
