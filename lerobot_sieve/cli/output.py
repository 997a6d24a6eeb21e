"""Show a command's results, on standard output. Progress goes to standard error."""

import sys
from collections.abc import Mapping

from lerobot_sieve.dataset.reproduce import training_command
from lerobot_sieve.support.text import one_line, printable, text_table

MAX_LABEL_LENGTH = 60  # Leaves room for the numbers in 80 columns.


def show(text: object = "") -> None:
    print(printable(text, sys.stdout), flush=True)


def show_table(header: list[str], rows: list[list[object]], limit: int = 20) -> None:
    """The first column is text and the rest are numbers. Rows past the limit are only counted."""
    lines = [header]
    for label, *numbers in rows[:limit]:
        lines.append([_label_text(label), *map(str, numbers)])
    show(text_table(lines, numbers_from=1))
    if len(rows) > limit:
        show(f"and {len(rows) - limit} more")


def show_training(
    heading: str,
    program: str,
    dataset: Mapping[str, object],
    *,
    policy: Mapping[str, object] | None = None,
    output_dir: str | None = None,
) -> None:
    """A `training_command`, under a heading."""
    command = training_command(program, dataset, policy, output_dir)
    show(f"\n{heading}\n  {command}")


def _label_text(label: object) -> str:
    """Escaped before it is measured, so that the columns line up."""
    shortened = one_line(label)[:MAX_LABEL_LENGTH]
    return printable(shortened, sys.stdout) or "(no task)"
