"""Notes and progress bars, on standard error."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

from lerobot_sieve.text import printable

T = TypeVar("T")

console = Console(stderr=True, markup=False, highlight=False, emoji=False)
LOG_LINE_SECONDS = 30


def say(text: object) -> None:
    console.print(printable(text), soft_wrap=True)


def track(items: Iterable[T], description: str, total: int) -> Iterator[T]:
    """A bar with the time remaining. A log file gets a line now and then instead."""
    columns = TextColumn(description), BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal, speed_estimate_period=300
    ) as bar:
        task_id, last_line = bar.add_task(description, total=total), 0.0
        task = bar.tasks[0]
        for item in items:
            yield item
            bar.advance(task_id)
            if not console.is_terminal and task.time_remaining and (task.elapsed or 0) > last_line + LOG_LINE_SECONDS:
                last_line = task.elapsed or 0
                say(f"{description}: {task.completed:.0f}/{total}, {task.time_remaining:.0f} s left")
