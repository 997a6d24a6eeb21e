"""Ranking, once the features are there."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from scipy import sparse

import lerobot_sieve
from lerobot_sieve.selection.faults.gait import gait_of
from lerobot_sieve.selection.ranking.deciding import decide
from lerobot_sieve.selection.ranking.exposure import allocate
from lerobot_sieve.selection.ranking.patterns import buckets_of, occurrences
from lerobot_sieve.selection.ranking.segments import Segments, reduce
from lerobot_sieve.selection.settings import PaperSettings, SelectSettings
from lerobot_sieve.support.threads import single_threaded_algebra
from tests.support import transcription

from .inputs import arm_motion, robot_dataset
from .timing import command, fresh, in_python, row

FRACTAL, FRAMES, SKILLS = 87_000, 43, 120


def generated_patterns(count: int) -> tuple[np.ndarray, np.ndarray]:
    """Each segment's skill, some far commoner than others, and each episode's number of segments."""
    rng = np.random.default_rng(0)
    counts, commonness = (
        rng.choice([1, 2, 3, 4, 5], count, p=[0.15, 0.25, 0.45, 0.1, 0.05]),
        1 / np.arange(3, SKILLS + 3),
    )
    return rng.choice(SKILLS, counts.sum(), p=commonness / commonness.sum()), counts


class Features(Sequence):
    """As wide as V-JEPA's, and made when asked for, as the cache reads them."""

    def __init__(self, skills: np.ndarray, counts: np.ndarray) -> None:
        rng = np.random.default_rng(1)
        noise = rng.normal(size=(9973, 64)) / np.arange(1, 65) ** 0.5 @ rng.normal(size=(64, 3072)) / 4
        self.looks = (noise + np.repeat(rng.normal(size=(SKILLS, 3072)), 84, axis=0)[:9973]).astype(np.float16)
        self.rows, self.starts = (skills * 84 + rng.integers(84, size=len(skills))) % 9973, np.cumsum([0, *counts])

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __getitem__(self, at: int) -> np.ndarray:
        return self.looks[self.rows[self.starts[at] : self.starts[at + 1]]]


def decided(count: int, method: str) -> None:
    (skills, counts), rng = generated_patterns(count), np.random.default_rng(2)
    features, tasks = Features(skills, counts), rng.integers(600, size=count)
    motions = np.stack([arm_motion(FRAMES, rng)[:, :6] for _ in range(5000)])
    positions = (
        motions[rng.integers(5000, size=count)] + rng.normal(0, 0.1, (count, 1, 6)).astype(np.float32)
    ).reshape(-1, 6)

    def work() -> None:
        with single_threaded_algebra():
            gait = gait_of(positions, positions, np.arange(count + 1) * FRAMES, counts - 1)
            decide(reduce(features, counts), gait, tasks, np.zeros(0, int), SelectSettings(method=method))

    row(f"deciding {count:,} episodes from 3,072-value features, `{method}`", in_python(work))


def fractal(folder: Path) -> None:
    decided(FRACTAL, "sieve")
    decided(FRACTAL, "paper")


def many_episodes(folder: Path) -> None:
    root = robot_dataset(folder, 20_000, FRAMES, None, tasks=150)
    ours = command("lerobot-sieve", "select", f"--root={root}", f"--cache_dir={fresh(folder / 'cache')}")
    row("`select` of 20,000 episodes with no camera, whole command, no writing", ours)
    selection = lerobot_sieve.select(root, cache_dir=folder / "cache")
    row("writing half of them, in Python", in_python(lambda: selection.write(fresh(folder / "out"))))


def million(_: Path) -> None:
    decided(1_000_000, "sieve")


def allocation(_: Path) -> None:
    from apricot import FeatureBasedSelection

    def amounts_of(count: int) -> tuple[sparse.csr_array, np.ndarray, list[tuple]]:
        skills, counts = generated_patterns(count)
        segments = Segments(skills[:, None], np.cumsum([0, *counts]))
        patterns = [tuple(part.tolist()) for part in np.split(skills, segments.starts[1:-1])]
        return sparse.hstack(occurrences(skills, segments), format="csr"), buckets_of(skills, segments), patterns

    def ours(amounts: sparse.csr_array, buckets: np.ndarray) -> None:
        allocate(amounts[np.unique(buckets, return_index=True)[1]], np.ones(amounts.shape[1]), np.bincount(buckets))

    amounts, buckets, patterns = amounts_of(1000)
    plain = in_python(lambda: transcription.allocate(patterns, PaperSettings(), 500)).seconds
    row(
        "allocating all of 1,000 episodes",
        in_python(lambda: ours(amounts, buckets)),
        "a plain transcription, half",
        plain,
    )
    # apricot has no weights, so both run without.
    for count in (100, 3000):  # The first compiles apricot.
        amounts, buckets, _ = amounts_of(count)
        matrix = sparse.csr_matrix((amounts.data, amounts.indices.astype(np.int32), amounts.indptr.astype(np.int32)))
        lazy = in_python(lambda: FeatureBasedSelection(count // 2, "log", optimizer="lazy").fit(matrix)).seconds
    row(
        f"allocating all of {count:,} episodes",
        in_python(lambda: ours(amounts, buckets)),
        "apricot's lazy greedy, half",
        lazy,
    )
