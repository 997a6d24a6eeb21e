"""One task in five settings, in which the robot moves alike and only the picture differs.

A policy with a camera has to learn how each setting looks. Ours has none, so each setting reports where the object
and the goal are in a frame of its own, which the policy can learn only from that setting's episodes.
"""

from dataclasses import dataclass
from functools import cache

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from benchmarks.closed_loop.world import GOAL, OBJECT, World

IMAGE_SIZE = 256
TABLE_CENTRE = np.array([0, 0.7, 0])
# From one episode to the next, in every setting.
BRIGHTNESS_RANGE = (0.75, 1.25)
CAMERA_BUMP_DEGREES = 1.0


@dataclass(frozen=True)
class Prop:
    """It is only drawn, so it changes no motion. Sizes and places are in metres."""

    shape: mujoco.mjtGeom
    size: tuple[float, float, float]
    colour: tuple[float, float, float]
    place: tuple[float, float, float] | None = None  # Unset, it covers the object and goes with it.


@dataclass(frozen=True)
class Setting:
    turn_degrees: float  # Of its frame, about the table's centre.
    props: tuple[Prop, ...] = ()


BOX = mujoco.mjtGeom.mjGEOM_BOX
BALL = mujoco.mjtGeom.mjGEOM_SPHERE
CYLINDER = mujoco.mjtGeom.mjGEOM_CYLINDER
COMMON = "bare table"
SETTINGS = {
    COMMON: Setting(0),
    "blue cloth": Setting(72, (Prop(BOX, (0.35, 0.25, 0.001), (0.2, 0.3, 0.6), (0, 0.7, 0)),)),
    "clutter": Setting(
        144,
        (
            Prop(BOX, (0.05, 0.04, 0.03), (0.9, 0.9, 0.85), (-0.22, 0.62, 0.03)),
            Prop(CYLINDER, (0.035, 0.05, 0), (0.2, 0.2, 0.2), (0.22, 0.78, 0.05)),
            Prop(BALL, (0.035, 0, 0), (0.9, 0.5, 0.1), (-0.2, 0.8, 0.035)),
        ),
    ),
    "green can": Setting(216, (Prop(CYLINDER, (0.03, 0.045, 0), (0.1, 0.6, 0.2)),)),
    "yellow box": Setting(288, (Prop(BOX, (0.04, 0.025, 0.03), (0.9, 0.8, 0.1)),)),
}


class DressedWorld(World):
    image_size = IMAGE_SIZE

    def __init__(self, task: str, setting: Setting) -> None:
        super().__init__(task)
        self.setting = setting
        self.turn = Rotation.from_euler("z", setting.turn_degrees, degrees=True).as_matrix()

    def reset(self, rng: np.random.Generator, near: np.ndarray | None = None) -> None:
        super().reset(rng, near)
        self.brightness = rng.uniform(*BRIGHTNESS_RANGE)
        self.bump = rng.normal(0, CAMERA_BUMP_DEGREES, 2)

    @property
    def observation(self) -> np.ndarray:
        observation = super().observation
        for position in (OBJECT, GOAL):
            observation[position] = TABLE_CENTRE + self.turn @ (observation[position] - TABLE_CENTRE)
        return observation

    def camera(self) -> mujoco.MjvCamera:
        camera = super().camera()
        camera.azimuth += self.bump[0]
        camera.elevation += self.bump[1]
        return camera

    def stage_picture(self) -> None:
        super().stage_picture()
        scene = self._renderer.scene
        for prop in self.setting.props:
            place = np.array(prop.place or self.raw_observation[OBJECT], float)
            colour = np.array([*prop.colour, 1], np.float32)
            mujoco.mjv_initGeom(scene.geoms[scene.ngeom], prop.shape, prop.size, place, np.eye(3).ravel(), colour)
            scene.ngeom += 1

    def render(self) -> np.ndarray:
        return (self.brightness * super().render()).clip(0, 255).astype(np.uint8)


@cache
def dressed_world(task: str, setting: str) -> DressedWorld:
    return DressedWorld(task, SETTINGS[setting])
