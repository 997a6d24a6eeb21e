"""Record the pools, run every trial and print the table. Run it again to resume."""

import argparse
import operator
import os
from collections.abc import Iterable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np

import lerobot_sieve
from benchmarks.budgets.unforeseen import UnforeseenPool
from benchmarks.closed_loop import recording
from benchmarks.closed_loop.__main__ import FIRST_SEED
from benchmarks.closed_loop.pools import KINDS, Pool
from benchmarks.closed_loop.summary import estimate
from benchmarks.like.pool import SharedLabelPool, record
from benchmarks.waiting import teleoperation
from benchmarks.waiting.arenas import MetaWorld, PushT
from lerobot_sieve.selection.geometry import pairwise_distances

from .contests import Contest, Like, Trimmed, WholeEpisodes
from .describers import DESCRIBERS
from .pool import ScenesPool

SPLIT = "held_out"


def parse_flags() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, default=Path("outputs"), help="It shares the other benchmarks' pools.")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--pusht", type=Path, help="A LeRobot dataset of Push-T, for a row of real data.")
    parser.add_argument("--describers", nargs="+", choices=DESCRIBERS, default=list(DESCRIBERS))
    parser.add_argument("--only", default="", help="Run the rows whose name has this, such as scenes.")
    parser.add_argument("--workers", type=int, default=os.cpu_count())
    return parser.parse_args()


def recorded_contests(scenes: ScenesPool, folder: Path, pusht: Path | None) -> list[Contest]:
    record(scenes)
    contests: list[Contest] = [WholeEpisodes(scenes, keep, range(scenes.size)) for keep in (0.25, 0.5)]
    for kind in KINDS:
        pool = Pool(folder=folder / "closed_loop", split=SPLIT, kind=kind)
        recording.record(pool)
        contests.append(WholeEpisodes(pool, 0.5))
    for kind in (teleoperation.TeleoperatedPool, UnforeseenPool):
        pool = kind(folder=folder / "waiting", split=SPLIT)
        teleoperation.record(pool)
        contests.append(Trimmed(f"{pool.kind}, auto", MetaWorld(pool), "L1", "auto", pool.folder))
    if pusht:
        contests.append(Trimmed("Push-T, 50%", PushT(pusht), "flow", 0.5, folder / "waiting"))
    shared_label = SharedLabelPool(folder=folder / "like")
    record(shared_label)
    return [*contests, Like(scenes), Like(shared_label)]


def success_by_seed(contest: Contest, settings: dict, seeds: range, workers: ProcessPoolExecutor) -> list[float]:
    started = [workers.map(operator.call, trials) for trials in contest.trials(settings, seeds)]
    return [np.mean(list(successes)) for successes in started]


def share_told_apart(scenes: ScenesPool, settings: dict) -> float:
    """The episodes whose nearest other, by the features of their first segments, is of their own setting."""
    description = lerobot_sieve.select(scenes.root, episodes=range(scenes.size), trim=False, **settings).description
    distances = pairwise_distances(np.array([vectors[0] for vectors in description.features], np.float32))
    np.fill_diagonal(distances, np.inf)
    tasks = np.array([label.task for label in scenes.labels()[: scenes.size]])
    return np.mean(tasks[distances.argmin(axis=1)] == tasks)


def found_among_added(contest: Like, settings: dict) -> str:
    trials = contest.planned(settings, seed=0)
    relevant = np.mean([trial.relevant_count for trial in trials])
    return f"{relevant:.1f} of {np.mean([len(trial.added) for trial in trials]):.1f}"


def print_row(name: str, cells: Iterable[object]) -> None:
    print(f"| {' | '.join([name, *map(str, cells)])} |", flush=True)


def main() -> None:
    flags = parse_flags()
    describers = [DESCRIBERS[name] for name in flags.describers]
    seeds = range(FIRST_SEED[SPLIT], FIRST_SEED[SPLIT] + flags.seeds)
    scenes = ScenesPool(folder=flags.folder / "cameras", split=SPLIT)
    contests = [one for one in recorded_contests(scenes, flags.folder, flags.pusht) if flags.only in one.name]

    print_row("pool, and what is kept", flags.describers)
    print("|---|" + "--:|" * len(describers))
    successes = []  # (contests, describers, seeds)
    with ProcessPoolExecutor(flags.workers, get_context("spawn")) as workers:
        for contest in contests:
            successes.append([success_by_seed(contest, settings, seeds, workers) for settings in describers])
            print_row(contest.name, map(estimate, successes[-1]))
    print_row("mean", map(estimate, np.mean(successes, axis=0)))
    print_row("settings told apart", (f"{share_told_apart(scenes, settings):.0%}" for settings in describers))
    for contest in contests:
        if isinstance(contest, Like):
            print_row(f"{contest.name}: relevant episodes", (found_among_added(contest, one) for one in describers))


if __name__ == "__main__":
    main()
