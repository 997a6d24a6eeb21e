"""One trial: choose a training set from a pool, train the policy on it, and roll it out."""

import json
import re
import subprocess
import sys
import zlib
from dataclasses import dataclass

import numpy as np
import torch

from .policy import STEPS, success_by_task, train
from .pools import Pool

METHODS = ("all", "random", "shortest", "paper", "sieve", "true labels")
BUDGETS = (0.25, 0.5)
LEAST_HARMFUL_FIRST = ("good", "hesitant", "fumbled", "shaky", "abandoned", "failed")


@dataclass(frozen=True)
class Trial:
    pool: Pool
    method: str
    keep: float
    seed: int


def run_trial(trial: Trial) -> dict:
    """Outcomes are stored by training set, so a rerun pays only for selections that have changed."""
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    pool, episodes = trial.pool, chosen_episodes(trial)
    stored = (
        pool.folder
        / "outcomes"
        / f"{pool.split}-{pool.kind}-{trial.seed}-{zlib.crc32(repr(episodes).encode()):08x}.json"
    )
    if not stored.exists():
        policy = train(pool, episodes, STEPS * (2 if trial.method == "all" else 1), trial.seed)
        stored.parent.mkdir(exist_ok=True)
        stored.with_suffix(".partial").write_text(json.dumps(success_by_task(pool, policy, trial.seed)))
        stored.with_suffix(".partial").replace(stored)
    by_task = json.loads(stored.read_text())
    lengths = np.array([label["length"] for label in pool.labels()])
    return {
        "pool": pool.kind,
        "method": trial.method,
        "keep": trial.keep,
        "seed": trial.seed,
        "success": float(np.mean(list(by_task.values()))),
        "frames": float(lengths[episodes].sum() / lengths.sum()),
        "by_task": by_task,
        "episodes": episodes,
    }


def chosen_episodes(trial: Trial) -> list[int]:
    if trial.method == "all":
        return list(range(len(trial.pool.labels())))
    if trial.method == "true labels":
        return by_true_labels(trial)
    flags = [f"--root={trial.pool.root}", f"--keep={trial.keep}", f"--method={trial.method}", f"--seed={trial.seed}"]
    command = [sys.executable, "-m", "lerobot_sieve", "select", *flags]
    output = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    return json.loads(re.search(r"--dataset.episodes='(\[.*?\])'", output)[1])


def by_true_labels(trial: Trial) -> list[int]:
    """An equal share of each task: good episodes first, and of those, one from each crowd and then the rare starts."""
    labels, kept = trial.pool.labels(), []
    shuffled = trial.pool.rng("true labels", trial.seed).permutation(len(labels)).tolist()
    for task in trial.pool.tasks:
        seen, keys = [], {}
        for episode in (episode for episode in shuffled if labels[episode]["task"] == task):
            style, crowd = labels[episode]["style"], labels[episode]["crowd"]
            keys[episode] = LEAST_HARMFUL_FIRST.index(style), 0.5 if crowd is None else seen.count((style, crowd))
            seen.append((style, crowd))
        kept += sorted(keys, key=keys.get)[: round(trial.keep * len(keys))]
    return sorted(kept)
