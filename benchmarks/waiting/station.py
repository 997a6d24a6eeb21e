"""A Meta-World task as a teleoperation station shows it: the action is where the hand should be.

In a task named `cued:TASK`, the goal appears only after a random delay, and starting before then is a failure.
"""

import numpy as np

from benchmarks.closed_loop.world import GOAL, HAND, world_of

FPS = 20  # The simulation is played at half its speed, which is about a person's.
CUED = "cued:"
CUE_DELAYS = (10, 60)  # In frames.
# After a reset the arm and the objects settle, which would tell a policy how long it has waited.
SETTLING_FRAMES = 30
FALSE_START = 0.03  # In metres.
FULL_STEP = 0.02  # The metres by which Meta-World moves the hand's target in a frame, at a velocity of 1.


class Station:
    def __init__(self, task: str, rng: np.random.Generator) -> None:
        self.world = world_of(task.removeprefix(CUED))
        self.world.reset(rng)
        self.first_grip = self.world.expert(np.zeros(3))[3]
        for _ in range(SETTLING_FRAMES):
            self.world.step(np.array([0, 0, 0, self.first_grip]))
        self.is_cued = task.startswith(CUED)
        self.frames_to_cue = int(rng.integers(*CUE_DELAYS)) if self.is_cued else 0
        self.has_false_start = False
        self._first_position = self.world.observation[HAND]

    @property
    def observation(self) -> np.ndarray:
        observation = self.world.observation
        if self.frames_to_cue:
            observation[GOAL] = 0
        return observation

    def command(self, velocity_and_grip: np.ndarray) -> np.ndarray:
        """The absolute action that does what this action of Meta-World's does."""
        target = self._target + FULL_STEP * velocity_and_grip[:3]
        return np.append(target, velocity_and_grip[3]).astype(np.float32)

    def holding(self, grip: float) -> np.ndarray:
        return self.command(np.array([0, 0, 0, grip]))

    def step(self, action: np.ndarray) -> bool:
        """Apply an absolute action, and say whether the task is now done."""
        velocity = (action[:3] - self._target) / FULL_STEP
        is_done = self.world.step(np.append(velocity, action[3]).clip(-1, 1))
        if self.frames_to_cue:
            self.frames_to_cue -= 1
            self.has_false_start |= np.linalg.norm(self.observation[HAND] - self._first_position) > FALSE_START
        return is_done and not self.has_false_start

    def render(self) -> np.ndarray:
        if self.is_cued:
            self.world.env.model.site("goal").rgba[3] = 0 if self.frames_to_cue else 1
        return self.world.render()

    @property
    def _target(self) -> np.ndarray:
        return self.world.env.data.mocap_pos[0].copy()
