"""Record a pool as people do: press record, reach for the controls, do the task, and reach back to press stop."""

import json
from dataclasses import asdict, dataclass
from typing import ClassVar

import numpy as np

from benchmarks.closed_loop.operators import STYLE_SHARES, Demonstration, Operator
from benchmarks.closed_loop.pools import SPLIT_TASKS, Pool
from benchmarks.closed_loop.recording import EPISODES_PER_TASK, MAX_ATTEMPTS, Recorder, fits

from .station import CUED, FPS, Station

# These are in frames.
MAX_FIRST_WAIT = 30
MAX_LAST_WAIT = 40
REACTION_TIMES = (4, 8)  # To a cue.

PACES = (0.6, 0.75, 0.9, 1.0)  # Of the four operators.
CONTROLLER_NOISE = np.array([2e-4, 2e-4, 2e-4, 0], np.float32)  # In metres, while nobody touches it.


@dataclass(frozen=True, kw_only=True)
class Truth:
    task: str
    style: str
    first_motion: int
    end_of_motion: int
    paused: list[int]  # The frames in which the operator hesitates.

    @property
    def needed(self) -> range:
        """The frames that are no needless wait."""
        return range(0 if self.task.startswith(CUED) else self.first_motion, self.end_of_motion)


class Take:
    """One episode, as it is being recorded."""

    def __init__(self, task: str, style: str, rng: np.random.Generator) -> None:
        self.station = Station(task, rng)
        self.task = task
        self.style = style
        self.rng = rng
        self.observations: list[np.ndarray] = []
        self.actions: list[np.ndarray] = []
        self.images: list[np.ndarray] = []
        self.paused: list[int] = []

    def perform(self, pace: float) -> tuple[Demonstration, Truth]:
        self.prepare(pace)
        station = self.station
        held = station.holding(station.first_grip)
        if station.is_cued:
            self._wait(station.frames_to_cue + self.rng.integers(*REACTION_TIMES), held)
        else:
            self._wait(self.rng.integers(MAX_FIRST_WAIT + 1), held)
        first_motion = len(self.actions)
        succeeded = self.work(pace)
        truth = Truth(
            task=self.task,
            style=self.style,
            first_motion=first_motion,
            end_of_motion=len(self.actions),
            paused=self.paused,
        )
        self._wait(self.rng.integers(1, MAX_LAST_WAIT + 1), station.holding(self.actions[-1][3]))
        episode = Demonstration(
            observations=self.observations, actions=self.actions, images=self.images, succeeded=succeeded
        )
        return episode, truth

    def prepare(self, pace: float) -> None:
        """Whatever the operator does before pressing record."""

    def fits(self, episode: Demonstration) -> bool:
        return fits(self.style, episode)

    def _wait(self, frames: int, held: np.ndarray) -> None:
        for _ in range(frames):
            self.apply(held + CONTROLLER_NOISE * self.rng.standard_normal(len(held), np.float32))

    def work(self, pace: float) -> bool:
        operator = Operator(self.station.world, self.style, pace, self.rng)
        for step in range(operator.max_steps):
            action = self.station.command(operator.act(step))
            if operator.steps_to_wait:
                self.paused.append(len(self.actions))
            if self.apply(action):
                return True
        return False

    def apply(self, action: np.ndarray) -> bool:
        self.observations.append(self.station.observation)
        self.actions.append(action)
        self.images.append(self.station.render())
        return self.station.step(action)


@dataclass(frozen=True, kw_only=True)
class TeleoperatedPool(Pool):
    kind: str = "teleoperated"
    style_shares: ClassVar[dict[str, float]] = STYLE_SHARES
    take: ClassVar[type[Take]] = Take

    @property
    def tasks(self) -> list[str]:
        first, *others = SPLIT_TASKS[self.split]
        return [CUED + first, *others]

    def truths(self) -> list[Truth]:
        return [Truth(**stored) for stored in json.loads(self.labels_file.read_text())]


def record(pool: TeleoperatedPool) -> None:
    if pool.labels_file.exists():
        return
    recorder = Recorder(pool.root, FPS)
    plan = pool.rng("plan")
    truths = []
    for index, task in enumerate(plan.permutation(pool.tasks * EPISODES_PER_TASK).tolist()):
        style = str(plan.choice(list(pool.style_shares), p=list(pool.style_shares.values())))
        episode, truth = _fitting_take(pool, task, style, pool.rng("episode", index))
        recorder.add(episode, task)
        truths.append(truth)
    recorder.finish()
    pool.labels_file.write_text(json.dumps([asdict(truth) for truth in truths]))


def _fitting_take(
    pool: TeleoperatedPool, task: str, style: str, rng: np.random.Generator
) -> tuple[Demonstration, Truth]:
    """Repeat an episode until its outcome fits its style."""
    for _ in range(MAX_ATTEMPTS):
        take = pool.take(task, style, rng)
        episode, truth = take.perform(rng.choice(PACES))
        if take.fits(episode):
            return episode, truth
    raise RuntimeError(f"The expert cannot do {task} in the style {style}.")
