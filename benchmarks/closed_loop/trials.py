"""One trial: choose a training set from a pool, train the policy on it, and roll it out."""

import json
import os
import zlib
from collections import Counter
from dataclasses import dataclass

import numpy as np
import torch

import lerobot_sieve

from .policy import STEPS, success_by_task, train
from .pools import Label, Pool

ALL_DATA = "all"
TRUE_LABELS = "true labels"
AUTO = "auto"
UNBUDGETED = (ALL_DATA, AUTO)
METHODS = (*UNBUDGETED, "random", "shortest", "paper", "sieve", TRUE_LABELS)
BUDGETS = (0.25, 0.5)
LEAST_HARMFUL_FIRST = ("good", "hesitant", "fumbled", "shaky", "abandoned", "failed")
RARE_START_TURN = 0.5  # After the first episode of each crowd, whose turn is 0, and before the second.


@dataclass(frozen=True, kw_only=True)
class Trial:
    pool: Pool
    method: str
    keep: float
    seed: int


@dataclass(frozen=True, kw_only=True)
class Result:
    pool: str  # Its kind.
    method: str
    keep: float
    seed: int
    success: float  # The mean over tasks.
    frames: float  # The share of the pool's frames that was trained on.
    by_task: dict[str, float]
    episodes: list[int]


def run_trial(trial: Trial) -> Result:
    episodes = chosen_episodes(trial)
    steps = 2 * STEPS if trial.method in UNBUDGETED else STEPS
    by_task = stored_success(trial.pool, episodes, steps, trial.seed)
    lengths = np.array([label.length for label in trial.pool.labels()])
    return Result(
        pool=trial.pool.kind,
        method=trial.method,
        keep=trial.keep,
        seed=trial.seed,
        success=float(np.mean(list(by_task.values()))),
        frames=float(lengths[episodes].sum() / lengths.sum()),
        by_task=by_task,
        episodes=episodes,
    )


def chosen_episodes(trial: Trial) -> list[int]:
    if trial.method == ALL_DATA:
        return list(range(len(trial.pool.labels())))
    if trial.method == TRUE_LABELS:
        return _by_true_labels(trial)
    settings = {} if trial.method == AUTO else {"keep": trial.keep, "method": trial.method, "seed": trial.seed}
    return lerobot_sieve.select(trial.pool.root, trim=False, **settings).episodes  # Nobody waits in these pools.


def stored_success(pool: Pool, episodes: list[int], steps: int, seed: int) -> dict[str, float]:
    """Outcomes are stored by training set, so a rerun pays only for selections that have changed."""
    checksum = zlib.crc32(repr(episodes).encode())
    file = pool.folder / "outcomes" / f"{pool.split}-{pool.kind}-{seed}-{checksum:08x}.json"
    if not file.exists():
        torch.set_num_threads(1)
        torch.set_flush_denormal(True)
        policy = train(pool, episodes, steps, seed)
        file.parent.mkdir(exist_ok=True)
        partial = file.with_suffix(f".{os.getpid()}.partial")
        partial.write_text(json.dumps(success_by_task(pool, policy, seed)))
        partial.replace(file)
    return json.loads(file.read_text())


def _by_true_labels(trial: Trial) -> list[int]:
    """An equal share of each task."""
    labels = trial.pool.labels()
    shuffled = trial.pool.rng(TRUE_LABELS, trial.seed).permutation(len(labels)).tolist()
    kept = []
    for task in trial.pool.tasks:
        episodes = [episode for episode in shuffled if labels[episode].task == task]
        count = round(trial.keep * len(episodes))
        kept += _best_first(episodes, labels)[:count]
    return sorted(kept)


def _best_first(episodes: list[int], labels: list[Label]) -> list[int]:
    """Good episodes first, and of those, one from each crowd and then the rare starts."""
    earlier_alike = Counter()
    sort_keys = {}
    for episode in episodes:
        label = labels[episode]
        turn = RARE_START_TURN if label.crowd is None else earlier_alike[label.style, label.crowd]
        earlier_alike[label.style, label.crowd] += 1
        sort_keys[episode] = (LEAST_HARMFUL_FIRST.index(label.style), turn)
    return sorted(episodes, key=sort_keys.get)
