"""The one small policy that every training set is judged by: an MLP on state, cloned and rolled out."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import torch
from torch import nn

from .pools import Pool
from .world import ACTION_WIDTH, GOAL, HAND, MAX_STEPS, OBJECT

STEPS = 4000
BATCH_SIZE = 128
WIDTH = 192
LEARNING_RATE = 2e-3
MIN_INPUT_SCALE = 0.02  # An input that hardly varies in training must not explode in a rollout.
ROLLOUTS_PER_TASK = 25


def policy_input(observations: np.ndarray, task_numbers: np.ndarray, task_count: int) -> torch.Tensor:
    """The task's identity stands in for the scene, which a policy with a camera would see."""
    to_object = observations[:, OBJECT] - observations[:, HAND]
    to_goal = observations[:, GOAL] - observations[:, OBJECT]
    task = np.eye(task_count)[task_numbers]
    return torch.from_numpy(np.concatenate([observations, to_object, to_goal, task], axis=1, dtype=np.float32))


class Policy(nn.Module):
    def __init__(self, inputs: torch.Tensor) -> None:
        super().__init__()
        self.mean = inputs.mean(0)
        self.scale = inputs.std(0).clamp(min=MIN_INPUT_SCALE)
        self.layers = nn.Sequential(
            nn.Linear(inputs.shape[1], WIDTH),
            nn.ReLU(),
            nn.Linear(WIDTH, WIDTH),
            nn.ReLU(),
            nn.Linear(WIDTH, ACTION_WIDTH),
        )

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        return self.layers((inputs - self.mean) / self.scale)


def train(pool: Pool, episodes: list[int], steps: int, seed: int) -> Policy:
    rows = pq.read_table(pool.root / "data", filters=[("episode_index", "in", episodes)])
    observations = np.hstack([_matrix(rows, "observation.state"), _matrix(rows, "observation.environment_state")])
    task_of_episode = np.array([pool.tasks.index(label.task) for label in pool.labels()])
    task_numbers = task_of_episode[rows["episode_index"].to_numpy()]
    inputs = policy_input(observations, task_numbers, len(pool.tasks))
    targets = torch.from_numpy(_matrix(rows, "action"))

    torch.manual_seed(int(pool.rng("training", seed).integers(2**31)))
    policy = Policy(inputs)
    optimizer = torch.optim.AdamW(policy.parameters(), lr=LEARNING_RATE, fused=True)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, steps)
    for batch in torch.randint(len(inputs), (steps, BATCH_SIZE)):
        optimizer.zero_grad()
        loss = nn.functional.mse_loss(policy(inputs[batch]), targets[batch])
        loss.backward()
        optimizer.step()
        schedule.step()
    return policy


def success_by_task(pool: Pool, policy: Policy, seed: int) -> dict[str, float]:
    return {task: success_on(task, pool, policy, seed) for task in pool.tasks}


def success_on(task: str, pool: Pool, policy: Policy, seed: int) -> float:
    """Starts are uniform, and the same for every training set under one seed."""
    starts = [pool.rng("rollout", task, seed, rollout) for rollout in range(ROLLOUTS_PER_TASK)]
    return float(np.mean([_succeeds(policy, task, pool, start) for start in starts]))


@torch.inference_mode()
def _succeeds(policy: Policy, task: str, pool: Pool, start: np.random.Generator) -> bool:
    tasks = pool.tasks
    world = pool.world(task)
    world.reset(start)
    task_numbers = np.array([tasks.index(task)])
    for _ in range(MAX_STEPS):
        [action] = policy(policy_input(world.observation[None], task_numbers, len(tasks)))
        if world.step(action.numpy().clip(-1, 1)):
            return True
    return False


def _matrix(rows: pa.Table, column: str) -> np.ndarray:
    return np.stack(rows[column].to_numpy())
