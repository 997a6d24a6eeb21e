"""One trial: train a policy on some rows of an arena's dataset, and roll it out."""

import json
import os
import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import torch

from .arenas import Arena, MetaWorld
from .policies import POLICIES, Samples
from .training_sets import Rows

OBSERVED_COLUMNS = ("observation.state", "observation.environment_state")


@dataclass(frozen=True, kw_only=True)
class Trial:
    arena: Arena
    training_set: str
    rows: Rows
    policy: str
    seed: int


def run_trial(trial: Trial, folder: Path) -> dict[str, float]:
    """The score of each task. It is stored by the rows, so a rerun pays only for training sets that have changed."""
    checksum = zlib.crc32(repr(trial.rows).encode())
    file = folder / "outcomes" / f"{trial.arena.name}-{trial.policy}-{trial.seed}-{checksum:08x}.json"
    if not file.exists():
        file.parent.mkdir(parents=True, exist_ok=True)
        partial = file.with_suffix(f".{os.getpid()}.partial")
        partial.write_text(json.dumps(_trained_and_scored(trial)))
        partial.replace(file)
    return json.loads(file.read_text())


def _trained_and_scored(trial: Trial) -> dict[str, float]:
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    torch.manual_seed(trial.seed)
    samples = _samples(trial.arena, trial.rows)
    driver = POLICIES[trial.policy]
    policy = driver.policy(samples)
    policy.fit(samples, trial.arena.training_steps)
    return trial.arena.scores(policy, round(driver.acted_share * trial.arena.chunk_steps), trial.seed)


def _samples(arena: Arena, rows: Rows) -> Samples:
    table = pq.read_table(arena.root / "data")
    episode_of_row = table["episode_index"].to_numpy()
    all_observations = np.hstack([_matrix(table, column) for column in OBSERVED_COLUMNS])
    all_actions = _matrix(table, "action")
    truths = arena.pool.truths() if isinstance(arena, MetaWorld) else None

    inputs = []
    chunks = []
    is_real = []
    for index, kept in rows.items():
        places = np.flatnonzero(episode_of_row == index)[kept]
        observations = all_observations[places]
        steps = np.arange(len(places))[:, None] + np.arange(arena.chunk_steps)
        actions = all_actions[places[steps.clip(max=len(places) - 1)]]
        inputs.append(arena.inputs(observations, truths[index].task if truths else ""))
        chunks.append(actions)
        is_real.append(steps < len(places))
    return Samples(inputs=np.concatenate(inputs), chunks=np.concatenate(chunks), is_real=np.concatenate(is_real))


def _matrix(table: pa.Table, column: str) -> np.ndarray:
    return np.stack(table[column].to_numpy()).astype(np.float32)
