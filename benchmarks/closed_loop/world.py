"""One Meta-World task behind a small interface: reset to a start, step, ask the expert, render."""

import warnings
from functools import cache, cached_property

import mujoco
import numpy as np
from metaworld.env_dict import ALL_V3_ENVIRONMENTS
from metaworld.policies import ENV_POLICY_MAP

FPS = 40  # Meta-World runs at 80 Hz, and each action is held for two of its steps.
MAX_STEPS = 125
IMAGE_SIZE = 64
RELAY = "relay:"

# An observation: hand (3), opening (1), two object poses (14), goal (3), relay stage (1).
HAND, OPENING, OBJECT, GOAL, STAGE = slice(0, 3), 3, slice(4, 7), slice(18, 21), 21
CARRY, LET_GO, FINISH = 0, 1, 2

warnings.filterwarnings("ignore", module="metaworld|gymnasium")


class World:
    """`relay:TASK` needs two grasps: set the object down at a waypoint, let go, then do TASK."""

    def __init__(self, task: str) -> None:
        self.is_relay = task.startswith(RELAY)
        name = task.removeprefix(RELAY) + "-v3"
        self.env = ALL_V3_ENVIRONMENTS[name]()
        self.env._partially_observable = False
        self.env._set_task_called = True
        del self.env.sawyer_observation_space  # Cached with the goal clipped to zero.
        self.script = ENV_POLICY_MAP[name]()
        self.start_size = self.env._random_reset_space.low.size

    def reset(self, rng: np.random.Generator, near: np.ndarray | None = None) -> np.ndarray:
        """Start anywhere, or within a few percent of `near`, a point of the unit cube."""
        space = self.env._random_reset_space
        spread = 0.02

        def draw() -> np.ndarray:
            nonlocal spread
            spread *= 1.02  # Some tasks redraw until the start is legal, which `near` may not be.
            unit = rng.random(self.start_size) if near is None else rng.normal(near, spread)
            return space.low + unit.clip(0, 1) * (space.high - space.low)

        self.env._get_state_rand_vec = draw
        self.raw, _ = self.env.reset()
        self.stage = CARRY if self.is_relay else FINISH
        self.waypoint = self.raw[OBJECT] + [-0.12 * np.sign(self.raw[OBJECT][0]), 0, 0]
        return self.observation

    @property
    def observation(self) -> np.ndarray:
        goal = self.raw[-3:] if self.stage == FINISH else self.waypoint
        return np.concatenate([self.raw[:18], goal, [self.stage - FINISH]]).astype(np.float32)

    def step(self, action: np.ndarray) -> bool:
        """Apply an action and say whether the task is now done."""
        self.env.set_xyz_action(action[:3])
        self.env.do_simulation([action[3], -action[3]], self.env.frame_skip)
        self.raw, _, _, _, info = self.env.step(action)
        if self.stage == CARRY and np.linalg.norm(self.raw[OBJECT] - self.waypoint) < 0.04:
            self.stage = LET_GO
        elif self.stage == LET_GO and self.raw[HAND][2] - self.raw[OBJECT][2] > 0.12:
            self.stage = FINISH
        return self.stage == FINISH and bool(info["success"])

    def expert(self, misjudged_by: np.ndarray | float = 0.0) -> np.ndarray:
        """The scripted action, for an operator who may misjudge where things are."""
        seen = self.raw.copy()
        seen[HAND] -= misjudged_by
        action = self.script.get_action(seen.copy())
        holding = seen[OPENING] < 0.73 and np.linalg.norm(seen[HAND] - seen[OBJECT]) < 0.07
        if self.stage == CARRY and holding:
            action[:3] = 10 * (self.waypoint + [0, 0, 0.02] - seen[OBJECT])
        elif self.stage == LET_GO:
            action = np.array([0, 0, seen[OPENING] > 0.8, -1])
        return action.clip(-1, 1).astype(np.float32)

    def render(self) -> np.ndarray:
        camera = mujoco.MjvCamera()
        camera.lookat, camera.distance, camera.azimuth, camera.elevation = (0, 0.7, 0.1), 0.8, 205, -30
        self.renderer.update_scene(self.env.data, camera)
        self.renderer.scene.flags[mujoco.mjtRndFlag.mjRND_SHADOW] = False
        self.renderer.scene.flags[mujoco.mjtRndFlag.mjRND_REFLECTION] = False
        return self.renderer.render()

    @cached_property
    def renderer(self) -> mujoco.Renderer:
        self.env.model.vis.quality.offsamples = 0
        return mujoco.Renderer(self.env.model, IMAGE_SIZE, IMAGE_SIZE)


@cache
def world_of(task: str) -> World:
    return World(task)
