"""One Meta-World task behind a small interface: reset to a start, step, ask the expert, render."""

import warnings
from collections.abc import Iterator
from functools import cache, cached_property

import mujoco
import numpy as np
from metaworld.env_dict import ALL_V3_ENVIRONMENTS
from metaworld.policies import ENV_POLICY_MAP

FPS = 40  # Meta-World runs at 80 Hz, and each action is held for two of its steps.
MAX_STEPS = 125
IMAGE_SIZE = 64
ACTION_WIDTH = 4
RELAY = "relay:"

# An observation holds the hand (3), its opening (1), two objects' poses (14), the goal (3) and the relay's stage (1).
HAND = slice(0, 3)
OPENING = 3
OBJECT = slice(4, 7)
HAND_AND_OBJECTS = slice(0, 18)
GOAL = slice(18, 21)

# The stages of a relay. Any other task is always at the last.
CARRY = 0
LET_GO = 1
FINISH = 2

CROWD_SPREAD = 0.02  # Of the range of starts.
CROWD_WIDENING = 1.02  # At each draw.

# Of a relay. Distances are in metres, and the gripper's opening is from 0 to 1.
WAYPOINT_SHIFT = 0.12
ARRIVED_DISTANCE = 0.04
CLEAR_HEIGHT = 0.12
CARRY_HEIGHT = 0.02
CARRY_GAIN = 10
HOLDING_DISTANCE = 0.07
CARRYING_OPENING = 0.73
RELEASED_OPENING = 0.8

warnings.filterwarnings("ignore", module="metaworld|gymnasium")


class World:
    """`relay:TASK` needs two grasps: set the object down at a waypoint, let go, then do TASK."""

    image_size = IMAGE_SIZE

    def __init__(self, task: str) -> None:
        self.is_relay = task.startswith(RELAY)
        name = task.removeprefix(RELAY) + "-v3"
        self.env = ALL_V3_ENVIRONMENTS[name]()
        self.env._partially_observable = False
        self.env._set_task_called = True
        del self.env.sawyer_observation_space  # Cached with the goal clipped to zero.
        self.script = ENV_POLICY_MAP[name]()
        self.needs_grasp = hasattr(self.script, "_grab_effort")
        self.start_size = self.env._random_reset_space.low.size

    def reset(self, rng: np.random.Generator, near: np.ndarray | None = None) -> None:
        """Start anywhere, or within a few percent of `near`, a point of the unit cube."""
        starts = self._starts(rng, near)
        self.env._get_state_rand_vec = lambda: next(starts)
        self.raw_observation, _ = self.env.reset()
        self.stage = CARRY if self.is_relay else FINISH
        object_position = self.raw_observation[OBJECT]
        toward_middle = -np.sign(object_position[0])
        self.waypoint = object_position + [WAYPOINT_SHIFT * toward_middle, 0, 0]

    @property
    def observation(self) -> np.ndarray:
        goal = self.raw_observation[-3:] if self.stage == FINISH else self.waypoint
        return np.concatenate([self.raw_observation[HAND_AND_OBJECTS], goal, [self.stage - FINISH]]).astype(np.float32)

    def step(self, action: np.ndarray) -> bool:
        """Apply an action and say whether the task is now done."""
        self.env.set_xyz_action(action[:3])
        self.env.do_simulation([action[3], -action[3]], self.env.frame_skip)
        self.raw_observation, *_, info = self.env.step(action)
        hand = self.raw_observation[HAND]
        object_position = self.raw_observation[OBJECT]
        if self.stage == CARRY and np.linalg.norm(object_position - self.waypoint) < ARRIVED_DISTANCE:
            self.stage = LET_GO
        elif self.stage == LET_GO and hand[2] - object_position[2] > CLEAR_HEIGHT:
            self.stage = FINISH
        return self.stage == FINISH and bool(info["success"])

    def expert(self, misjudged_by: np.ndarray) -> np.ndarray:
        """The scripted action, for an operator who may misjudge where things are."""
        seen = self.raw_observation.copy()
        seen[HAND] -= misjudged_by
        action = self.script.get_action(seen.copy())
        is_at_object = np.linalg.norm(seen[HAND] - seen[OBJECT]) < HOLDING_DISTANCE
        if self.stage == CARRY and is_at_object and seen[OPENING] < CARRYING_OPENING:
            action[:3] = CARRY_GAIN * (self.waypoint + [0, 0, CARRY_HEIGHT] - seen[OBJECT])
        elif self.stage == LET_GO:
            upward = 1 if seen[OPENING] > RELEASED_OPENING else 0
            action = np.array([0, 0, upward, -1])
        return action.clip(-1, 1).astype(np.float32)

    def render(self) -> np.ndarray:
        self.stage_picture()
        self._renderer.scene.flags[mujoco.mjtRndFlag.mjRND_SHADOW] = False
        self._renderer.scene.flags[mujoco.mjtRndFlag.mjRND_REFLECTION] = False
        return self._renderer.render()

    def stage_picture(self) -> None:
        self._renderer.update_scene(self.env.data, self.camera())

    def camera(self) -> mujoco.MjvCamera:
        camera = mujoco.MjvCamera()
        camera.lookat = (0, 0.7, 0.1)
        camera.distance = 0.8
        camera.azimuth = 205
        camera.elevation = -30
        return camera

    @cached_property
    def _renderer(self) -> mujoco.Renderer:
        self.env.model.vis.quality.offsamples = 0
        return mujoco.Renderer(self.env.model, self.image_size, self.image_size)

    def _starts(self, rng: np.random.Generator, near: np.ndarray | None) -> Iterator[np.ndarray]:
        """Some tasks draw again until the start is legal. `near` may not be, so the draws widen."""
        space = self.env._random_reset_space
        spread = CROWD_SPREAD
        while True:
            spread *= CROWD_WIDENING
            in_unit_cube = rng.random(self.start_size) if near is None else rng.normal(near, spread)
            yield space.low + in_unit_cube.clip(0, 1) * (space.high - space.low)


@cache
def world_of(task: str) -> World:
    return World(task)
