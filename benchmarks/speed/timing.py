"""Clocks, and the row that each measurement prints."""

import os
import resource
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Timed:
    seconds: float
    megabytes: float


def in_python(work: Callable[[], object]) -> Timed:
    """The memory is the peak so far of this process, which runs one group of rows."""
    start = time.perf_counter()
    work()
    return Timed(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)


def command(program: str, *arguments: object, status: int = 0) -> Timed:
    path = shutil.which(program, path=f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    # A child's peak memory starts at its parent's, so a small parent stands between.
    clock = (
        "import os, sys, time; t = time.time(); _, s, u = os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[1], "
        "sys.argv[1:]), 0)"
    )
    report = "print(f'\\n{time.time() - t} {u.ru_maxrss / 1024} {os.waitstatus_to_exitcode(s)}')"
    run = subprocess.run(
        [sys.executable, "-c", f"{clock}; {report}", path, *map(str, arguments)], capture_output=True, text=True
    )
    seconds, megabytes, ended_with = map(float, run.stdout.splitlines()[-1].split())
    if ended_with != status:
        raise RuntimeError(run.stderr)
    return Timed(seconds, megabytes)


def best(measure: Callable[[], Timed], rounds: int = 3) -> Timed:
    return min((measure() for _ in range(rounds)), key=lambda timed: timed.seconds)


def fresh(folder: Path) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    return folder


def row(work: str, ours: Timed, baseline: str = "", seconds: float | None = None) -> None:
    against = f"{baseline} | {seconds:.3g} | {seconds / ours.seconds:.3g}x" if seconds else f"{baseline} | |"
    print(f"| {work} | {ours.seconds:.3g} | {ours.megabytes:,.0f} | {against} |", flush=True)
