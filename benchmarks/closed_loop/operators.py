"""The scripted expert, degraded in the ways that people degrade a demonstration."""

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


@dataclass
class Demonstration:
    observations: list[np.ndarray]
    actions: list[np.ndarray]
    images: list[np.ndarray]
    succeeded: bool


def demonstrate(world: World, style: str, pace: float, rng: np.random.Generator) -> Demonstration:
    """Run one episode from the world's present state."""
    heading = rng.uniform(0, 2 * np.pi)
    sideways = np.array([np.cos(heading), np.sin(heading), 0.0])
    misjudged_by = (sideways + [0, 0, 0.4]) * rng.uniform(0.06, 0.1) if style in FAILING else 0.0
    limit = {"failed": rng.integers(50, 90), "abandoned": rng.integers(14, 28)}.get(style, MAX_STEPS)
    tremor, waiting, held, slipped_at = np.zeros(3), 0, 0, None
    slip_without_grasp_at = rng.integers(12, 22)
    grasps = hasattr(world.script, "_grab_effort")

    result = Demonstration([], [], [], succeeded=False)
    for step in range(limit):
        observation, action = world.observation, world.expert(misjudged_by)
        action[:3] = action[:3] * pace + rng.normal(0, 0.03, 3)
        if style == "shaky":
            tremor = 0.5 * tremor + rng.normal(0, 0.5, 3)
            action[:3] += tremor
        elif style == "hesitant":
            waiting = max(waiting - 1, 0) or (rng.integers(6, 14) if rng.random() < 0.1 else 0)
            action[:3] *= 0.02 if waiting else 0.85
        elif style == "fumbled":
            held += action[3] > 0 and observation[OPENING] < 0.75
            if slipped_at is None and (held >= 4 if grasps else step >= slip_without_grasp_at):
                slipped_at = step
            if slipped_at is not None and step < slipped_at + 9:
                action[:3] = 0.5 * sideways + [0, 0, 0.5 * (step > slipped_at + 2)]
                action[3] = -1 if grasps else action[3]
        action = action.clip(-1, 1)
        result.observations.append(observation)
        result.actions.append(action)
        result.images.append(world.render())
        if result.succeeded:
            break
        result.succeeded = world.step(action)
    return result
