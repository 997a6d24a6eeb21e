"""Where some pictures differ from the last of them. Libraries are imported late: a cached run needs none."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

MIN_CONTRAST = 24  # Of 255. Compression and a sensor's noise change a shrunken picture by less.


@dataclass(frozen=True, kw_only=True)
class Changes:
    differs: np.ndarray  # (pictures - 1, height, width)
    edges: np.ndarray  # (pictures, height, width): the contrast among each pixel's neighbours.

    def outline(self, picture: int) -> np.ndarray:
        """(height, width): the border of what differs in one picture."""
        from scipy.ndimage import binary_erosion

        return self.differs[picture] & ~binary_erosion(self.differs[picture], border_value=1)


def changes_until_last(pictures: np.ndarray) -> Changes:
    """`pictures` are (pictures, height, width, 3). An edge that only trembles by a pixel makes no difference."""
    import cv2

    neighbours = np.ones((3, 3), np.uint8)
    colours = _by_colour(pictures)
    lowest = _by_colour([cv2.erode(picture, neighbours) for picture in pictures])
    highest = _by_colour([cv2.dilate(picture, neighbours) for picture in pictures])
    last_beyond_others = np.maximum(lowest[:-1] - colours[-1], colours[-1] - highest[:-1])
    others_beyond_last = np.maximum(lowest[-1] - colours[:-1], colours[:-1] - highest[-1])
    differences = np.maximum(last_beyond_others, others_beyond_last).max(axis=1)
    return Changes(differs=differences > MIN_CONTRAST, edges=(highest - lowest).max(axis=1))


def _by_colour(pictures: ArrayLike) -> np.ndarray:
    """(pictures, 3, height, width), since NumPy is slow along a last axis of three."""
    return np.moveaxis(np.asarray(pictures), -1, 1).astype(np.int16, order="C")
