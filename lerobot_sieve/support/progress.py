"""Notes and progress bars, on standard error."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

from lerobot_sieve.support.text import printable

Item = TypeVar("Item")

console = Console(stderr=True, markup=False, highlight=False, emoji=False)
LOG_LINE_SECONDS = 30  # A matter of taste.
SPEED_WINDOW_SECONDS = 300  # rich's own 30 s can be less than one item takes on a CPU.


def say(text: object) -> None:
    """Print a note that is not part of a command's result."""
    console.print(printable(text, console.file), soft_wrap=True)


def track(items: Iterable[Item], description: str, total: int) -> Iterator[Item]:
    """The items, under a bar with the time remaining. A log file gets a line now and then instead."""
    with _bar() as bar:
        task_id = bar.add_task(printable(description, console.file), total=total)
        task = bar.tasks[0]
        next_line_at: float = LOG_LINE_SECONDS
        for item in items:
            yield item
            bar.advance(task_id)
            elapsed = task.elapsed or 0
            if not console.is_terminal and task.time_remaining and elapsed > next_line_at:
                next_line_at = elapsed + LOG_LINE_SECONDS
                say(f"{description}: {task.completed:.0f}/{total}, {task.time_remaining:.0f} s left")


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
