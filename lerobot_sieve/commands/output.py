"""Results go to standard output, and progress to standard error."""

from typing import Any

from lerobot_sieve.text import printable, shell_command


def show(text: object = "") -> None:
    print(printable(text), flush=True)


def show_table(header: list[str], rows: list[list[object]], limit: int = 20) -> None:
    """The first column is text and the rest are numbers."""
    cells = [header] + [[" ".join(str(row[0]).split())[:60] or "(no task)", *map(str, row[1:])] for row in rows[:limit]]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for first, *others in cells:
        show(
            "  ".join(
                [first.ljust(widths[0]), *(cell.rjust(width) for cell, width in zip(others, widths[1:], strict=True))]
            )
        )
    if len(rows) > limit:
        show(f"and {len(rows) - limit} more")


def show_training(heading: str, program: str, dataset: dict[str, Any], **flags: Any) -> None:
    policy = {"type": "act", "push_to_hub": False} | flags.pop("policy", {})
    show(f"\n{heading}\n  {shell_command(program, {'dataset': dataset, 'policy': policy, **flags})}")
