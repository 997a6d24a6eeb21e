"""The scripted expert, degraded in the ways that people degrade a demonstration.

An action is the hand's velocity in x, y and z, and then the gripper's effort. Each is from -1 to 1.
"""

from dataclasses import dataclass

import numpy as np

from .world import MAX_STEPS, OPENING, World

STYLE_SHARES = {
    "good": 0.54,
    "shaky": 0.11,
    "hesitant": 0.11,
    "fumbled": 0.11,
    "failed": 0.07,
    "abandoned": 0.06,
}
FAILING = ("failed", "abandoned")

USUAL_NOISE = 0.03  # Of every operator's velocity.
TREMOR = 0.5
TREMOR_CARRIED_OVER = 0.5
WAIT_CHANCE = 0.1  # At each step.
WAITING_PACE = 0.02
HESITANT_PACE = 0.85
HOLDING_OPENING = 0.75  # A gripper that is narrower has hold of the object.
HELD_STEPS_BEFORE_SLIP = 4
SLIP_STEPS = 9
SLIP_STEPS_BEFORE_RISING = 2
SLIP_SPEED = 0.5


@dataclass(frozen=True, kw_only=True)
class Demonstration:
    observations: list[np.ndarray]
    actions: list[np.ndarray]
    images: list[np.ndarray]
    succeeded: bool


class Operator:
    """One person during one episode."""

    def __init__(self, world: World, style: str, pace: float, rng: np.random.Generator) -> None:
        self.world = world
        self.style = style
        self.pace = pace
        self.rng = rng
        heading = rng.uniform(0, 2 * np.pi)
        self.sideways = np.array([np.cos(heading), np.sin(heading), 0.0])
        self.misjudged_by = np.zeros(3)  # In metres.
        if style in FAILING:
            self.misjudged_by = (self.sideways + [0, 0, 0.4]) * rng.uniform(0.06, 0.1)
        steps_before_giving_up = {"failed": rng.integers(50, 90), "abandoned": rng.integers(14, 28)}
        self.max_steps = steps_before_giving_up.get(style, MAX_STEPS)
        self.slip_step_without_grasp = rng.integers(12, 22)
        self.tremor = np.zeros(3)
        self.steps_to_wait = 0
        self.steps_held = 0
        self.slipped_at: int | None = None

    def act(self, step: int) -> np.ndarray:
        action = self.world.expert(self.misjudged_by)
        action[:3] = action[:3] * self.pace + self.rng.normal(0, USUAL_NOISE, 3)
        if self.style == "shaky":
            self._shake(action)
        elif self.style == "hesitant":
            self._hesitate(action)
        elif self.style == "fumbled":
            self._fumble(action, step)
        return action.clip(-1, 1)

    def _shake(self, action: np.ndarray) -> None:
        self.tremor = TREMOR_CARRIED_OVER * self.tremor + self.rng.normal(0, TREMOR, 3)
        action[:3] += self.tremor

    def _hesitate(self, action: np.ndarray) -> None:
        self.steps_to_wait = max(self.steps_to_wait - 1, 0)
        if not self.steps_to_wait and self.rng.random() < WAIT_CHANCE:
            self.steps_to_wait = self.rng.integers(6, 14)
        action[:3] *= WAITING_PACE if self.steps_to_wait else HESITANT_PACE

    def _fumble(self, action: np.ndarray, step: int) -> None:
        """Once in the episode the hand slips aside, and lets go of what it holds."""
        if action[3] > 0 and self.world.observation[OPENING] < HOLDING_OPENING:
            self.steps_held += 1
        if self.slipped_at is None and self._is_time_to_slip(step):
            self.slipped_at = step
        if self.slipped_at is None or step >= self.slipped_at + SLIP_STEPS:
            return
        action[:3] = SLIP_SPEED * self.sideways
        if step > self.slipped_at + SLIP_STEPS_BEFORE_RISING:
            action[2] = SLIP_SPEED
        if self.world.needs_grasp:
            action[3] = -1

    def _is_time_to_slip(self, step: int) -> bool:
        if self.world.needs_grasp:
            return self.steps_held >= HELD_STEPS_BEFORE_SLIP
        return step >= self.slip_step_without_grasp


def demonstrate(world: World, style: str, pace: float, rng: np.random.Generator) -> Demonstration:
    """Run one episode from the world's present state. The frame that shows success is its last."""
    operator = Operator(world, style, pace, rng)
    observations = []
    actions = []
    images = []
    succeeded = False
    for step in range(operator.max_steps):
        action = operator.act(step)
        observations.append(world.observation)
        actions.append(action)
        images.append(world.render())
        if succeeded:
            break
        succeeded = world.step(action)
    return Demonstration(observations=observations, actions=actions, images=images, succeeded=succeeded)
