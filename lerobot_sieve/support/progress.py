"""Notes and progress bars, on standard error."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

from lerobot_sieve.support.errors import SieveError
from lerobot_sieve.support.text import printable

Item = TypeVar("Item")

console = Console(stderr=True, markup=False, highlight=False, emoji=False)
LOG_LINE_SECONDS = 30  # A matter of taste.
SPEED_WINDOW_SECONDS = 3600  # It must span several batches of a model's, and on a CPU each takes minutes.

_prefix = ContextVar("prefix", default="")
_is_quiet = ContextVar("is_quiet", default=False)


def say(text: object) -> None:
    """Print a note that is not part of a command's result."""
    if not _is_quiet.get():
        console.print(printable(f"{_prefix.get()}{text}", console.file), soft_wrap=True)


@contextmanager
def about(subject: str | None) -> Iterator[None]:
    """Start each note and error with which of several datasets it is about. None changes nothing."""
    own_prefix = "" if subject is None else f"{subject}: "
    token = _prefix.set(_prefix.get() + own_prefix)
    try:
        yield
    except SieveError as error:
        if subject is not None and not str(error).startswith(subject):
            error.args = (f"{own_prefix}{error}",)
        raise
    finally:
        _prefix.reset(token)


@contextmanager
def quietly() -> Iterator[None]:
    token = _is_quiet.set(True)
    try:
        yield
    finally:
        _is_quiet.reset(token)


def track(items: Iterable[Item], description: str, total: int) -> Iterator[Item]:
    """The items, under a bar with the time remaining. A log file gets a line now and then instead."""
    with _bar() as bar:
        task_id = bar.add_task(printable(_prefix.get() + description, console.file), total=total)
        task = bar.tasks[0]
        next_line_at: float = LOG_LINE_SECONDS
        bar.advance(task_id, 0)  # rich measures speed from the first advance on.
        for item in items:
            # Items can come in bursts. Before this one counts, the speed is that of whole ones.
            elapsed = task.elapsed or 0
            if elapsed > next_line_at:
                next_line_at = elapsed + LOG_LINE_SECONDS
                if task.time_remaining and not console.is_terminal:
                    say(f"{description}: {task.completed:.0f}/{total}, {task.time_remaining:.0f} s left")
            yield item
            bar.advance(task_id)


def _bar() -> Progress:
    return Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TimeRemainingColumn(),
        console=console,
        transient=True,
        disable=not console.is_terminal,
        speed_estimate_period=SPEED_WINDOW_SECONDS,
    )
