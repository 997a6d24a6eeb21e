"""The one small policy that every training set is judged by: an MLP on state, cloned and rolled out."""

import numpy as np
import pyarrow.parquet as pq
import torch
from torch import nn

from .pools import Pool
from .world import GOAL, HAND, MAX_STEPS, OBJECT, world_of

STEPS, BATCH_SIZE, WIDTH = 4000, 128, 192
ROLLOUTS_PER_TASK = 25


def policy_input(observations: np.ndarray, task_numbers: np.ndarray, task_count: int) -> torch.Tensor:
    """The task's identity stands in for the scene, which a policy with a camera would see."""
    to_object = observations[:, OBJECT] - observations[:, HAND]
    to_goal = observations[:, GOAL] - observations[:, OBJECT]
    parts = [observations, to_object, to_goal, np.eye(task_count)[task_numbers]]
    return torch.from_numpy(np.concatenate(parts, axis=1, dtype=np.float32))


class Policy(nn.Module):
    def __init__(self, inputs: torch.Tensor) -> None:
        super().__init__()
        self.mean, self.scale = inputs.mean(0), inputs.std(0).clamp(min=0.02)
        self.layers = nn.Sequential(
            nn.Linear(inputs.shape[1], WIDTH), nn.ReLU(), nn.Linear(WIDTH, WIDTH), nn.ReLU(), nn.Linear(WIDTH, 4)
        )

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        return self.layers((inputs - self.mean) / self.scale)


def train(pool: Pool, episodes: list[int], steps: int, seed: int) -> Policy:
    rows = pq.read_table(pool.root / "data", filters=[("episode_index", "in", episodes)])
    state, scene, actions = (
        np.stack(rows[name].to_numpy()) for name in ("observation.state", "observation.environment_state", "action")
    )
    task_numbers = np.array([pool.tasks.index(label["task"]) for label in pool.labels()])
    inputs = policy_input(np.hstack([state, scene]), task_numbers[rows["episode_index"].to_numpy()], len(pool.tasks))
    targets = torch.from_numpy(actions)

    torch.manual_seed(int(pool.rng("training", seed).integers(2**31)))
    policy = Policy(inputs)
    optimizer = torch.optim.AdamW(policy.parameters(), lr=2e-3, fused=True)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, steps)
    for batch in torch.randint(len(inputs), (steps, BATCH_SIZE)):
        optimizer.zero_grad()
        nn.functional.mse_loss(policy(inputs[batch]), targets[batch]).backward()
        optimizer.step()
        schedule.step()
    return policy


@torch.inference_mode()
def success_by_task(pool: Pool, policy: Policy, seed: int) -> dict[str, float]:
    """Starts are uniform, and the same for every training set under one seed."""

    def succeeds(task: str, rollout: int) -> bool:
        world, number = world_of(task), np.array([pool.tasks.index(task)])
        world.reset(pool.rng("rollout", task, seed, rollout))
        for _ in range(MAX_STEPS):
            action = policy(policy_input(world.observation[None], number, len(pool.tasks)))
            if world.step(action[0].numpy().clip(-1, 1)):
                return True
        return False

    return {task: float(np.mean([succeeds(task, n) for n in range(ROLLOUTS_PER_TASK)])) for task in pool.tasks}
