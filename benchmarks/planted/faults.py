"""The faults. Each takes a real episode and gives a spoilt one, or None where the dataset cannot have that fault."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import cv2
import numpy as np

STRETCH_SECONDS = (2, 5)
KEPT_SHARES = (0.4, 0.7)  # Of the work, before a recording is cut off.
BLUR_SHARE_OF_HEIGHT = 0.02
SPIKE_SIZES = (1, 3)  # In the joint's ranges.
REPEATED_SECONDS = 0.8  # On each side of a flip.


@dataclass(frozen=True, kw_only=True)
class Specimen:
    fps: float
    work: range  # The frames from the first motion to the last.
    flips: list[int]
    state: np.ndarray  # (frames, width)
    rows: np.ndarray  # The recorded row that each frame takes its other values and its pictures from.
    has_camera: bool
    spoil_pictures: Callable[[list[np.ndarray]], list[np.ndarray]] | None = None  # Of one camera.

    def at_rows(self, rows: np.ndarray) -> "Specimen":
        return replace(self, state=self.state[rows], rows=self.rows[rows])

    def stretch(self, rng: np.random.Generator) -> slice:
        """Some seconds in the thick of the work."""
        frames = min(round(rng.uniform(*STRETCH_SECONDS) * self.fps), len(self.work))
        start = self.work.start + rng.integers(len(self.work) - frames + 1)
        return slice(start, start + frames)

    def busy_joint(self, rng: np.random.Generator) -> int:
        ranges = np.ptp(self.state, axis=0)
        return rng.choice(np.flatnonzero(ranges >= np.median(ranges[ranges > 0])))


def _camera_fault(spoilt: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> Callable:
    """`spoilt` takes a picture and the stretch's first. Half of these faults last for the whole episode."""

    def plant(specimen: Specimen, rng: np.random.Generator) -> Specimen | None:
        stretch = specimen.stretch(rng) if rng.random() < 0.5 else slice(0, None)

        def spoil(pictures: list[np.ndarray]) -> list[np.ndarray]:
            pictures[stretch] = [spoilt(picture, pictures[stretch.start]) for picture in pictures[stretch]]
            return pictures

        return replace(specimen, spoil_pictures=spoil) if specimen.has_camera else None

    return plant


def _blurred(picture: np.ndarray, _: np.ndarray) -> np.ndarray:
    return cv2.GaussianBlur(picture, (0, 0), BLUR_SHARE_OF_HEIGHT * len(picture))


def empty_take(specimen: Specimen, rng: np.random.Generator) -> Specimen:
    """The wait before the work, to and fro, so that it has the robot's own noise."""
    wait = np.arange(1, max(specimen.work.start - 1, 2))
    return specimen.at_rows(np.resize(np.r_[wait, wait[::-1]], round(rng.uniform(*STRETCH_SECONDS) * specimen.fps)))


def cut_off(specimen: Specimen, rng: np.random.Generator) -> Specimen:
    return specimen.at_rows(np.arange(specimen.work.start + round(rng.uniform(*KEPT_SHARES) * len(specimen.work))))


def repeated_grasp(specimen: Specimen, rng: np.random.Generator) -> Specimen | None:
    """The robot goes back through a flip, and then on again."""
    if not specimen.flips:
        return None
    flip = rng.choice(specimen.flips)
    reach = round(REPEATED_SECONDS * specimen.fps)
    early = max(flip - reach, 1)
    late = min(flip + reach, len(specimen.rows) - 1)
    return specimen.at_rows(np.r_[:late, late:early:-1, early : len(specimen.rows)])


def spike(specimen: Specimen, rng: np.random.Generator) -> Specimen:
    state = specimen.state.copy()
    joint = specimen.busy_joint(rng)
    size = rng.choice([-1, 1]) * rng.uniform(*SPIKE_SIZES) * np.ptp(state[:, joint])
    state[rng.choice(specimen.work[2:-2]), joint] += size
    return replace(specimen, state=state)


def stale_state(specimen: Specimen, rng: np.random.Generator) -> Specimen:
    state = specimen.state.copy()
    stretch = specimen.stretch(rng)
    state[stretch] = state[stretch.start]
    return replace(specimen, state=state)


FAULTS = {
    "black camera": _camera_fault(lambda picture, _: np.zeros_like(picture)),
    "frozen camera": _camera_fault(lambda _, first: first),
    "blurred camera": _camera_fault(_blurred),
    "empty take": empty_take,
    "cut-off end": cut_off,
    "repeated grasp": repeated_grasp,
    "spike": spike,
    "stale state": stale_state,
}
