"""Results go to standard output, and progress to standard error."""

import sys
from typing import Any

from lerobot_sieve.support.text import printable, shell_command

MAX_LABEL_LENGTH = 60  # Leaves room for the numbers in 80 columns.


def show(text: object = "") -> None:
    print(printable(text, sys.stdout), flush=True)


def show_table(header: list[str], rows: list[list[object]], limit: int = 20) -> None:
    """The first column is text and the rest are numbers."""
    lines = [header]
    for label, *numbers in rows[:limit]:
        lines.append([_label_text(label), *map(str, numbers)])
    label_width, *widths = (max(map(len, column)) for column in zip(*lines, strict=True))
    for label, *cells in lines:
        aligned = [cell.rjust(width) for cell, width in zip(cells, widths, strict=True)]
        show("  ".join([label.ljust(label_width), *aligned]))
    if len(rows) > limit:
        show(f"and {len(rows) - limit} more")


def show_training(heading: str, program: str, dataset: dict[str, Any], **flags: Any) -> None:
    policy = {"type": "act", "push_to_hub": False} | flags.pop("policy", {})
    show(f"\n{heading}\n  {shell_command(program, {'dataset': dataset, 'policy': policy, **flags})}")


def _label_text(label: object) -> str:
    """Escaped before it is measured, so that the columns line up."""
    one_line = " ".join(str(label).split())
    return printable(one_line[:MAX_LABEL_LENGTH], sys.stdout) or "(no task)"
