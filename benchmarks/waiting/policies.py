"""Two small policies that predict a chunk of actions from the state: one under an L1 loss, and one by flow matching."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import nn

BATCH_SIZE = 256
WIDTH = 256
LEARNING_RATE = 2e-3
MIN_SCALE = 0.02  # An input that hardly varies in training must not explode in a rollout.
FLOW_STEPS = 10  # As pi0 takes.
TIME_FREQUENCIES = torch.pi * 2.0 ** torch.arange(4)


@dataclass(frozen=True, kw_only=True)
class Samples:
    inputs: np.ndarray  # (samples, width)
    chunks: np.ndarray  # (samples, steps, action width)
    is_real: np.ndarray  # (samples, steps): false past the episode's end, which ACT's loss leaves out too.


class ChunkPolicy(nn.Module):
    """It standardises what goes in and what comes out. A subclass says how to learn and how to predict."""

    def __init__(self, samples: Samples, further_inputs: int = 0) -> None:
        super().__init__()
        inputs = torch.from_numpy(samples.inputs)
        chunks = torch.from_numpy(samples.chunks)
        self.input_mean = inputs.mean(0)
        self.input_scale = inputs.std(0).clamp(min=MIN_SCALE)
        self.chunk_mean = chunks.mean(0)
        self.chunk_scale = chunks.std(0).clamp(min=MIN_SCALE)
        self.layers = nn.Sequential(
            nn.Linear(inputs.shape[1] + further_inputs, WIDTH),
            nn.SiLU(),
            nn.Linear(WIDTH, WIDTH),
            nn.SiLU(),
            nn.Linear(WIDTH, WIDTH),
            nn.SiLU(),
            nn.Linear(WIDTH, self.chunk_mean.numel()),
            nn.Unflatten(1, self.chunk_mean.shape),
        )

    def errors(self, inputs: torch.Tensor, chunks: torch.Tensor) -> torch.Tensor:
        raise NotImplementedError

    def predict(self, inputs: torch.Tensor) -> torch.Tensor:
        raise NotImplementedError

    def fit(self, samples: Samples, steps: int) -> None:
        inputs = (torch.from_numpy(samples.inputs) - self.input_mean) / self.input_scale
        chunks = (torch.from_numpy(samples.chunks) - self.chunk_mean) / self.chunk_scale
        is_real = torch.from_numpy(samples.is_real)[..., None]
        optimizer = torch.optim.AdamW(self.parameters(), lr=LEARNING_RATE, fused=True)
        schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, steps)
        for batch in torch.randint(len(inputs), (steps, BATCH_SIZE)):
            optimizer.zero_grad()
            loss = (self.errors(inputs[batch], chunks[batch]) * is_real[batch]).mean()
            loss.backward()
            optimizer.step()
            schedule.step()

    @torch.inference_mode()
    def chunk(self, inputs: np.ndarray) -> np.ndarray:
        """(steps, action width), for inputs of shape (1, width)."""
        [predicted] = self.predict((torch.from_numpy(inputs) - self.input_mean) / self.input_scale)
        return (predicted * self.chunk_scale + self.chunk_mean).numpy()


class L1Policy(ChunkPolicy):
    def errors(self, inputs: torch.Tensor, chunks: torch.Tensor) -> torch.Tensor:
        return (self.layers(inputs) - chunks).abs()

    def predict(self, inputs: torch.Tensor) -> torch.Tensor:
        return self.layers(inputs)


class FlowPolicy(ChunkPolicy):
    """It learns the velocity of the straight line from noise, at time 0, to a chunk, at time 1.

    The network gives the line's end, from which the velocity follows. So small a network learns that far better.
    """

    def __init__(self, samples: Samples) -> None:
        super().__init__(samples, further_inputs=samples.chunks[0].size + 2 * len(TIME_FREQUENCIES))

    def errors(self, inputs: torch.Tensor, chunks: torch.Tensor) -> torch.Tensor:
        noise = torch.randn_like(chunks)
        times = torch.rand(len(chunks), 1)
        on_the_way = torch.lerp(noise, chunks, times[..., None])
        return (self._end(inputs, on_the_way, times) - chunks).square()

    def predict(self, inputs: torch.Tensor) -> torch.Tensor:
        chunks = torch.randn(len(inputs), *self.chunk_mean.shape)
        for step in range(FLOW_STEPS):
            times = torch.full((len(inputs), 1), step / FLOW_STEPS)
            velocity = (self._end(inputs, chunks, times) - chunks) / (1 - step / FLOW_STEPS)
            chunks += velocity / FLOW_STEPS
        return chunks

    def _end(self, inputs: torch.Tensor, chunks: torch.Tensor, times: torch.Tensor) -> torch.Tensor:
        phases = times * TIME_FREQUENCIES
        return self.layers(torch.cat([inputs, chunks.flatten(1), phases.sin(), phases.cos()], dim=1))


@dataclass(frozen=True)
class Driver:
    policy: type[ChunkPolicy]
    acted_share: float  # Of each chunk, before the next is predicted.


# Diffusion Policy acts on half of a chunk, and lerobot's ACT by default on all of it.
POLICIES = {"L1": Driver(L1Policy, 0.5), "L1, whole chunks": Driver(L1Policy, 1), "flow": Driver(FlowPolicy, 0.5)}
