"""Co-train a small flow-matching policy on a mix, with its weights and masks. It sees the state, and no camera.

python examples/flow_matching.py sieve-demo/hand-mix

It prints the loss at the start and at the end. Its sizes and rates are only meant for the demo's data.
"""

import sys
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import torch
from torch import Tensor, nn
from torch.utils.data import BatchSampler, default_collate

from lerobot_sieve.training import MixDataset, WeightedSampler, masked_flow_matching_loss

STATE = "observation.state"
ACTION = "action"
MASK = "sieve.action_mask"
BATCH_SIZE = 128
MIN_STD = 0.002  # A value that barely moves would otherwise have its noise magnified.
MIN_TIME_LEFT = 0.2  # The velocity would otherwise grow without bound toward time 1.


def read_rows(root: Path) -> list[dict]:
    """Any reader will do, LeRobotDataset too. This one skips the video."""
    rows = pq.read_table(root / "data", columns=["index", STATE, ACTION]).to_pylist()
    for row in rows:
        row[STATE] = torch.tensor(row[STATE])
        row[ACTION] = torch.tensor(row[ACTION])
    return rows


class Normaliser:
    def __init__(self, stats: dict[str, np.ndarray]) -> None:
        self.mean = torch.tensor(stats["mean"], dtype=torch.float32)
        self.std = torch.tensor(stats["std"], dtype=torch.float32).clamp(min=MIN_STD)
        self.width = len(self.mean)

    def apply(self, values: Tensor) -> Tensor:
        return (values - self.mean) / self.std

    def undo(self, values: Tensor) -> Tensor:
        return values * self.std + self.mean


class Policy(nn.Module):
    def __init__(self, mix: MixDataset, width: int = 192) -> None:
        super().__init__()
        self.states = Normaliser(mix.stats(STATE))
        self.actions = Normaliser(mix.stats(ACTION))
        self.layers = nn.Sequential(
            nn.Linear(self.states.width + self.actions.width + 1, width),
            nn.SiLU(),
            nn.Linear(width, width),
            nn.SiLU(),
            nn.Linear(width, self.actions.width),
        )

    def forward(self, state: Tensor, noisy_action: Tensor, time: Tensor) -> Tensor:
        """The velocity from noise, at time 0, toward the normalised action, at time 1."""
        inputs = torch.cat([self.states.apply(state), noisy_action, time], dim=1)
        guessed_action = self.layers(inputs)
        time_left = (1 - time).clamp(min=MIN_TIME_LEFT)
        return (guessed_action - noisy_action) / time_left

    def loss(self, batch: dict[str, Tensor]) -> Tensor:
        action = self.actions.apply(batch[ACTION])
        noise = torch.randn_like(action)
        time = torch.rand(len(action), 1)
        velocity = self(batch[STATE], noise.lerp(action, time), time)
        return masked_flow_matching_loss(velocity, action - noise, batch[MASK])

    @torch.no_grad()
    def act(self, state: Tensor, steps: int = 5) -> Tensor:
        action = torch.randn(len(state), self.actions.width)
        for step in range(steps):
            time = torch.full((len(state), 1), step / steps)
            action += self(state, action, time) / steps
        return self.actions.undo(action)


def train(mix: MixDataset, weights: np.ndarray, steps: int, seed: int = 0) -> tuple[Policy, list[float]]:
    """The trained policy, and the loss at each step."""
    torch.manual_seed(seed)
    columns = default_collate(list(mix))  # The demo's mix fits in memory. For a large one, use a DataLoader.
    policy = Policy(mix)
    optimizer = torch.optim.Adam(policy.parameters(), lr=2e-3)
    sampler = WeightedSampler(weights, seed, num_samples=BATCH_SIZE * steps)
    losses = []
    for rows in BatchSampler(sampler, BATCH_SIZE, drop_last=False):
        loss = policy.loss({key: column[rows] for key, column in columns.items()})
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    return policy, losses


if __name__ == "__main__":
    root = Path(sys.argv[1])
    mix = MixDataset(read_rows(root), root=root)
    _, losses = train(mix, mix.weights(chunk_size=1), steps=300)
    print(f"{np.mean(losses[:10]):.3f} {np.mean(losses[-10:]):.3f}")
