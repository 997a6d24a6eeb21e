"""A pool whose faults were written after the checks were frozen, and that none of them was built to find."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from benchmarks.closed_loop.operators import Demonstration, Operator
from benchmarks.waiting.station import Station
from benchmarks.waiting.teleoperation import Take, TeleoperatedPool, Truth

FLAWS = ("blind", "late actions", "miscalibrated", "meandering", "backtracking", "lost rows")
GOOD_SHARE = 0.55

ACTION_LAG = 5  # In frames, as are the next five.
MEANDER_PERIOD = 30
BACKTRACK_STARTS = (8, 16)
BACKTRACK_LENGTH = 10
ROWS_BETWEEN_LOSSES = 8
LOST_ROWS = 4
MISCALIBRATION = 0.02  # In metres.
MEANDER_SPEED = 0.5


class UnforeseenTake(Take):
    def perform(self, pace: float) -> tuple[Demonstration, Truth]:
        """Some faults are the recorder's, and change only what is written down."""
        episode, truth = super().perform(pace)
        frames = np.arange(len(episode.actions))
        if self.style == "late actions":
            return replace(episode, actions=[episode.actions[max(frame - ACTION_LAG, 0)] for frame in frames]), truth
        if self.style == "miscalibrated":
            heading = self.rng.standard_normal(3)
            offset = np.append(MISCALIBRATION * heading / np.linalg.norm(heading), 0).astype(np.float32)
            return replace(episode, actions=[action + offset for action in episode.actions]), truth
        if self.style == "lost rows":
            return _at_rows(episode, truth, frames[frames % (ROWS_BETWEEN_LOSSES + LOST_ROWS) < ROWS_BETWEEN_LOSSES])
        return episode, truth

    def fits(self, episode: Demonstration) -> bool:
        """A flawed episode may end either way."""
        return episode.succeeded or self.style != "good"

    def prepare(self, pace: float) -> None:
        """A blind operator makes the moves that succeeded with the object and the goal elsewhere."""
        self.remembered: list[np.ndarray] = []
        if self.style == "blind":
            elsewhere = Take(self.task, "good", self.rng)
            _, truth = elsewhere.perform(pace)
            self.remembered = elsewhere.actions[truth.first_motion : truth.end_of_motion]
            self.station = Station(self.task, self.rng)

    def work(self, pace: float) -> bool:
        if self.remembered:
            return any(self.apply(action) for action in self.remembered)
        operator = Operator(self.station.world, "good", pace, self.rng)
        turns_back_at = self.rng.integers(*BACKTRACK_STARTS)
        for step in range(operator.max_steps):
            velocity = operator.act(step)
            if self.style == "meandering":
                velocity[:3] += MEANDER_SPEED * np.sin(2 * np.pi * step / MEANDER_PERIOD) * operator.sideways
            if self.style == "backtracking" and step == turns_back_at:
                for action in self.actions[: -min(BACKTRACK_LENGTH, step) - 1 : -1]:
                    self.apply(action)
            elif self.apply(self.station.command(velocity.clip(-1, 1))):
                return True
        return False


def _at_rows(episode: Demonstration, truth: Truth, rows: np.ndarray) -> tuple[Demonstration, Truth]:
    kept = Demonstration(
        observations=[episode.observations[row] for row in rows],
        actions=[episode.actions[row] for row in rows],
        images=[episode.images[row] for row in rows],
        succeeded=episode.succeeded,
    )
    first, end = rows.searchsorted([truth.first_motion, truth.end_of_motion]).tolist()
    return kept, replace(truth, first_motion=first, end_of_motion=end)


@dataclass(frozen=True, kw_only=True)
class UnforeseenPool(TeleoperatedPool):
    kind: str = "unforeseen"
    style_shares: ClassVar[dict[str, float]] = {"good": GOOD_SHARE} | dict.fromkeys(
        FLAWS, (1 - GOOD_SHARE) / len(FLAWS)
    )
    take: ClassVar[type[Take]] = UnforeseenTake
