"""Distances and directions among points, which are the rows of an array."""

import numpy as np

ROUNDING_ERROR = 1e-12  # Of the largest squared distance from the centre, in float64.


def sizes_of(vectors: np.ndarray) -> np.ndarray:
    """Their lengths, along the last axis. On short vectors this is several times as fast as `np.linalg.norm`."""
    return np.sqrt(np.einsum("...i,...i->...", vectors, vectors))


def pairwise_distances(points: np.ndarray) -> np.ndarray:
    """(points, points). Equal points are exactly zero apart."""
    centred = (points - points.mean(0)).astype(float)
    squared_sizes = np.square(centred).sum(1)
    squared_distances = squared_sizes[:, None] + squared_sizes
    products = centred @ centred.T  # NumPy sees that this is symmetric, and works out only half.
    products *= 2
    squared_distances -= products
    squared_distances[squared_distances <= ROUNDING_ERROR * squared_sizes.max()] = 0
    return np.sqrt(squared_distances, out=squared_distances)


def distances_between(points: np.ndarray, others: np.ndarray) -> np.ndarray:
    """(points, others), in the precision of the points."""
    centre = others.mean(0)
    ours = points - centre
    theirs = others - centre
    squares = np.square(ours).sum(1)[:, None] + np.square(theirs).sum(1) - 2 * ours @ theirs.T
    return np.sqrt(squares.clip(min=0))


def main_directions(points: np.ndarray, count: int) -> np.ndarray:
    """(width, count): the directions in which the points vary most. The largest entry of each is positive."""
    centred = points - points.mean(0)
    least_first = np.linalg.eigh(centred.T @ centred).eigenvectors
    directions = least_first[:, ::-1][:, :count]
    points_backwards = -directions.min(0, initial=0) > directions.max(0, initial=0)
    return np.where(points_backwards, -directions, directions)
