"""The example pincher, simulated for lerobot's own commands. It logs each state and the action that it then got.

This imports nothing of lerobot_sieve, so only lerobot's discovery of plugins can register a checkpoint's steps.
"""

import json
from dataclasses import dataclass
from pathlib import Path

import gymnasium as gym
import numpy as np
from lerobot.envs.configs import EnvConfig
from lerobot.robots import Robot, RobotConfig

JOINTS = ["reach.pos", "sway.pos", "roll.pos", "close.pos"]
START = np.array([-0.05, 0.01, 0.02, 55.5], np.float32)
PICTURE = np.full((64, 64, 3), 90, np.uint8)
EPISODE_STEPS = 4


class Joints:
    """They go halfway to their targets in each step."""

    def __init__(self, log):
        self.log = Path(log)
        self.state = START

    def move(self, action):
        with self.log.open("a") as file:
            print(json.dumps({"state": self.state.tolist(), "action": list(map(float, action))}), file=file)
        self.state = np.float32((self.state + action) / 2)


@RobotConfig.register_subclass("pincher")
@dataclass
class PincherConfig(RobotConfig):
    log: str = ""


class Pincher(Robot):
    config_class = PincherConfig
    name = "pincher"
    is_connected = False
    is_calibrated = True
    cameras = property(lambda _: {})
    action_features = property(lambda _: dict.fromkeys(JOINTS, float))
    observation_features = property(lambda _: dict.fromkeys(JOINTS, float) | {"top": PICTURE.shape})

    def __init__(self, config):
        super().__init__(config)
        self.joints = Joints(config.log)

    def connect(self, calibrate=True):
        self.is_connected = True

    def disconnect(self):
        self.is_connected = False

    def calibrate(self):
        pass

    def configure(self):
        pass

    def get_observation(self):
        return dict(zip(JOINTS, self.joints.state.tolist(), strict=True)) | {"top": PICTURE}

    def send_action(self, action):
        self.joints.move([action[joint] for joint in JOINTS])
        return action


class PincherEnv(gym.Env):
    metadata = {"render_modes": ["rgb_array"], "render_fps": 10}  # noqa: RUF012
    render_mode = "rgb_array"
    action_space = gym.spaces.Box(-1e3, 1e3, (len(JOINTS),))
    observation_space = gym.spaces.Dict(
        agent_pos=action_space, pixels=gym.spaces.Dict(top=gym.spaces.Box(0, 255, PICTURE.shape, np.uint8))
    )

    def __init__(self, log):
        self.joints = Joints(log)

    def reset(self, *, seed=None, options=None):
        self.joints.state = START
        return self._observation(), {}

    def step(self, action):
        self.joints.move(action)
        return self._observation(), 0.0, False, False, {"is_success": False}

    def render(self):
        return PICTURE

    def _observation(self):
        return {"agent_pos": self.joints.state, "pixels": {"top": PICTURE}}


gym.register("gym_pincher/Pull-v0", PincherEnv, max_episode_steps=EPISODE_STEPS)


@EnvConfig.register_subclass("pincher")
@dataclass
class PincherEnvConfig(EnvConfig):
    task: str | None = "Pull-v0"
    fps: int = 10
    log: str = ""

    @property
    def gym_kwargs(self):
        return {"log": self.log}
