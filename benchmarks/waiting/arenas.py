"""A dataset with a simulator: what a policy sees there, and how it is scored."""

from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import numpy as np

from benchmarks.closed_loop.policy import policy_input
from benchmarks.closed_loop.world import MAX_STEPS

from .policies import ChunkPolicy
from .station import Station
from .teleoperation import TeleoperatedPool


@dataclass(frozen=True)
class MetaWorld:
    pool: TeleoperatedPool
    only_task: str | None = None  # To roll out, in place of all.
    chunk_steps: ClassVar[int] = 8
    training_steps: ClassVar[int] = 8000
    rollouts: ClassVar[int] = 120  # Shared out among the tasks.
    frames_allowed: ClassVar[int] = MAX_STEPS + 25  # After any cue.

    @property
    def name(self) -> str:
        return f"{self.pool.kind}-{self.pool.split}"

    @property
    def root(self) -> Path:
        return self.pool.root

    def inputs(self, observations: np.ndarray, task: str) -> np.ndarray:
        tasks = self.pool.tasks
        return policy_input(observations, np.full(len(observations), tasks.index(task)), len(tasks)).numpy()

    def scores(self, policy: ChunkPolicy, acted_steps: int, seed: int) -> dict[str, float]:
        """The share of rollouts that succeed, by task. Starts are the same for every training set under one seed."""
        rates = {}
        tasks = [self.only_task] if self.only_task else self.pool.tasks
        for task in tasks:
            starts = [self.pool.rng("rollout", task, seed, rollout) for rollout in range(self.rollouts // len(tasks))]
            rates[task] = float(np.mean([self._succeeds(policy, acted_steps, task, start) for start in starts]))
        return rates

    def _succeeds(self, policy: ChunkPolicy, acted_steps: int, task: str, start: np.random.Generator) -> bool:
        station = Station(task, start)
        for _ in range((station.frames_to_cue + self.frames_allowed) // acted_steps):
            seen = station.observation[None]
            for action in policy.chunk(self.inputs(seen, task))[:acted_steps]:
                if station.step(action):
                    return True
        return False


@dataclass(frozen=True)
class PushT:
    """The human demonstrations of Chi et al., Diffusion Policy, with the block's pose as the environment's state."""

    root: Path
    name: ClassVar[str] = "pusht"
    chunk_steps: ClassVar[int] = 12
    training_steps: ClassVar[int] = 9000
    rollouts: ClassVar[int] = 100
    frames_allowed: ClassVar[int] = 300  # gym-pusht's limit.

    def inputs(self, observations: np.ndarray, task: str = "") -> np.ndarray:
        hand = observations[:, :2]
        block = observations[:, 2:4]
        angle = observations[:, 4:]
        return np.concatenate([hand, block, block - hand, np.sin(angle), np.cos(angle)], axis=1, dtype=np.float32)

    def scores(self, policy: ChunkPolicy, acted_steps: int, seed: int) -> dict[str, float]:
        """gym-pusht's reward is the share of the goal that the block covers. A rollout's score is its best."""
        starts = range(seed * self.rollouts, (seed + 1) * self.rollouts)
        return {"push-t": float(np.mean([self._best_reward(policy, acted_steps, start) for start in starts]))}

    def _best_reward(self, policy: ChunkPolicy, acted_steps: int, start: int) -> float:
        from gym_pusht.envs import PushTEnv

        env = PushTEnv(obs_type="state")
        observation, _ = env.reset(seed=start)
        best = 0.0
        for _ in range(self.frames_allowed // acted_steps):
            seen = observation[None]
            actions = policy.chunk(self.inputs(seen))
            for action in actions[:acted_steps]:
                observation, reward, is_done, _, _ = env.step(action.clip(env.action_space.low, env.action_space.high))
                best = max(best, reward)
                if is_done:
                    return best
        return best


Arena = MetaWorld | PushT
