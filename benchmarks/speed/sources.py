"""Many sources against one source of the same size, and what `--like` adds to a run."""

from functools import partial
from pathlib import Path

import lerobot_sieve

from .inputs import robot_dataset
from .timing import Timed, command, fresh, in_python, row

EPISODES = 20_000
SOURCES = 200
TARGET_EPISODES = 20
FRAMES = 60
TINY = (48, 64)  # Pixels. Larger pictures would cost both sides the same, and so hide what the sources cost.


def many_sources(folder: Path) -> None:
    """The first run of each fills the cache, and the second is warm."""
    for name, size in (("no camera", None), ("a tiny camera", TINY)):
        one = [robot_dataset(folder, EPISODES, FRAMES, size)]
        many = [robot_dataset(folder, EPISODES // SOURCES, FRAMES, size, seed=seed + 1) for seed in range(SOURCES)]
        cache = fresh(folder / "sources-cache")
        for run in ("cold", "warm"):
            of_one, of_many = (_whole_command(folder, roots, cache) for roots in (one, many))
            work = f"{EPISODES:,} episodes with {name} in {SOURCES} sources, {run}, whole command"
            row(work, of_many, f"in one source, at {of_one.megabytes:,.0f} MB", of_one.seconds)


def like(folder: Path) -> None:
    source = robot_dataset(folder, EPISODES, FRAMES, None)
    target = robot_dataset(folder, TARGET_EPISODES, FRAMES, None, seed=SOURCES + 1)
    select = partial(lerobot_sieve.select, source, cache_dir=folder / "cache")
    select(like=target)  # This fills the cache.
    work = f"a target of {TARGET_EPISODES} against {EPISODES:,} episodes with no camera, warm, in Python"
    row(work, in_python(partial(select, like=target)), "with no target", in_python(select).seconds)


def _whole_command(folder: Path, roots: list[Path], cache: Path) -> Timed:
    """Segments are described by their motion, since the model's time does not depend on the sources."""
    flags = [f"--root={root}" for root in roots] + ["--camera=none", f"--cache_dir={cache}"]
    return command("lerobot-sieve", "select", *flags, f"--new_root={fresh(folder / 'out')}")
