"""Where some pictures differ from the last of them. scipy is imported late, since a cached run does not need it."""

from dataclasses import dataclass

import numpy as np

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
    from scipy.ndimage import maximum_filter, minimum_filter

    colours = pictures.astype(np.int16)
    lowest = minimum_filter(colours, size=3, axes=(1, 2))
    highest = maximum_filter(colours, size=3, axes=(1, 2))
    last_beyond_others = np.maximum(lowest[:-1] - colours[-1], colours[-1] - highest[:-1])
    others_beyond_last = np.maximum(lowest[-1] - colours[:-1], colours[:-1] - highest[-1])
    differences = np.maximum(last_beyond_others, others_beyond_last).max(axis=-1)
    return Changes(differs=differences > MIN_CONTRAST, edges=(highest - lowest).max(axis=-1))
