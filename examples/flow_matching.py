"""Co-train a small flow-matching policy on a mix, with its weights and masks. It sees the state, and no camera.

python examples/flow_matching.py sieve-demo/hand-mix
"""

import sys
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import torch
from torch import Tensor, nn

from lerobot_sieve.training import MixDataset, WeightedSampler, masked_flow_matching_loss

STATE, ACTION, MASK = "observation.state", "action", "sieve.action_mask"


def read_rows(root: Path) -> list[dict]:
    """Any reader will do, LeRobotDataset too. This one skips the video."""
    rows = pq.read_table(root / "data", columns=["index", STATE, ACTION]).to_pylist()
    return [row | {key: torch.tensor(row[key]) for key in (STATE, ACTION)} for row in rows]


class Policy(nn.Module):
    def __init__(self, mix: MixDataset, width: int = 192) -> None:
        super().__init__()
        self.mean = {key: torch.tensor(np.float32(mix.stats(key)["mean"])) for key in (STATE, ACTION)}
        self.std = {key: torch.tensor(np.float32(mix.stats(key)["std"])).clamp(min=0.002) for key in (STATE, ACTION)}
        inputs, outputs = len(self.mean[STATE]) + len(self.mean[ACTION]) + 1, len(self.mean[ACTION])
        self.layers = nn.Sequential(
            nn.Linear(inputs, width), nn.SiLU(), nn.Linear(width, width), nn.SiLU(), nn.Linear(width, outputs)
        )

    def forward(self, state: Tensor, noisy: Tensor, time: Tensor) -> Tensor:
        """The velocity from noise, at time 0, toward the normalised action, at time 1."""
        guess = self.layers(torch.cat([(state - self.mean[STATE]) / self.std[STATE], noisy, time], dim=1))
        return (guess - noisy) / (1 - time).clamp(min=0.2)

    def loss(self, batch: dict[str, Tensor]) -> Tensor:
        action = (batch[ACTION] - self.mean[ACTION]) / self.std[ACTION]
        noise, time = torch.randn_like(action), torch.rand(len(action), 1)
        return masked_flow_matching_loss(
            self(batch[STATE], noise.lerp(action, time), time), action - noise, batch[MASK]
        )

    @torch.no_grad()
    def act(self, state: Tensor, steps: int = 5) -> Tensor:
        action = torch.randn(len(state), len(self.mean[ACTION]))
        for step in range(steps):
            action += self(state, action, torch.full((len(state), 1), step / steps)) / steps
        return action * self.std[ACTION] + self.mean[ACTION]


def train(mix: MixDataset, weights: np.ndarray, steps: int, seed: int = 0) -> tuple[Policy, list[float]]:
    torch.manual_seed(seed)
    rows, policy, losses = torch.utils.data.default_collate(list(mix)), Policy(mix), []
    optimizer = torch.optim.Adam(policy.parameters(), lr=2e-3)
    for drawn in torch.utils.data.BatchSampler(WeightedSampler(weights, seed, num_samples=128 * steps), 128, False):
        loss = policy.loss({key: values[drawn] for key, values in rows.items()})
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    return policy, losses


if __name__ == "__main__":
    mix = MixDataset(read_rows(Path(sys.argv[1])), root=sys.argv[1])
    _, losses = train(mix, mix.weights(chunk_size=1), steps=300)
    print(f"{np.mean(losses[:10]):.3f} {np.mean(losses[-10:]):.3f}")
