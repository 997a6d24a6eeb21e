"""Directions and frames in three dimensions. The last axis of every array is x, y and z."""

import numpy as np


def unit(vectors: np.ndarray) -> np.ndarray:
    """A vector of no length becomes NaN."""
    lengths = np.sqrt(np.einsum("...i,...i", vectors, vectors))
    with np.errstate(invalid="ignore", divide="ignore"):
        return vectors / lengths[..., None]


def cross(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """np.cross spends most of a short episode's time on its own bookkeeping."""
    return a[..., [1, 2, 0]] * b[..., [2, 0, 1]] - a[..., [2, 0, 1]] * b[..., [1, 2, 0]]


def body_frame(origin: np.ndarray, left: np.ndarray, up: np.ndarray) -> np.ndarray:
    """(frames, 4, 4) with x forward, y left and z up, from (frames, 3) each. `up` need only be roughly so."""
    x = unit(cross(left, up))
    y = unit(left)
    z = cross(x, y)
    frames = np.zeros((len(origin), 4, 4), origin.dtype)
    frames[:, :3] = np.stack([x, y, z, origin], axis=-1)
    frames[:, 3, 3] = 1
    return frames
