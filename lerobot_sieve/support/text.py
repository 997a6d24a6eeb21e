"""Show values to people. Text from a dataset stays text, in a terminal and in a command."""

import json
import re
import shlex
from collections.abc import Iterator, Mapping
from typing import IO

CONTROL_CODES = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff]")  # With lone surrogates, and not the newline.
NEEDS_NO_QUOTES = re.compile(r"[\w./-]+(:[\w-]+)?")  # In a flag's list: a name, a path, or such as action:6.


def printable(text: object, stream: IO[str] | None = None) -> str:
    """Text with no control codes. What the stream's encoding lacks, as cp1252 lacks Japanese, is escaped."""
    harmless = CONTROL_CODES.sub("\N{REPLACEMENT CHARACTER}", str(text))
    encoding = getattr(stream, "encoding", None) or "utf-8"
    return harmless.encode(encoding, "backslashreplace").decode(encoding)


def one_line(text: object) -> str:
    """Each run of spaces, tabs and newlines becomes one space."""
    return " ".join(str(text).split())


def text_table(rows: list[list[str]], numbers_from: int | None = None) -> str:
    """With its columns lined up. Those from `numbers_from` on are aligned to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = []
    for row in rows:
        cells = []
        for column, (cell, width) in enumerate(zip(row, widths, strict=True)):
            is_number = numbers_from is not None and column >= numbers_from
            cells.append(cell.rjust(width) if is_number else cell.ljust(width))
        lines.append("  ".join(cells).rstrip())
    return "\n".join(lines)


def shell_command(program: str, flags: Mapping[str, object]) -> str:
    """A command to paste into a shell. Flags that are None are left out, and nested ones are dotted."""
    words = [program]
    for name, value in flattened(flags):
        words.append(f"--{name}={shlex.quote(_flag_text(value))}")
    return " ".join(words)


def flattened(flags: Mapping[str, object], prefix: str = "") -> Iterator[tuple[str, object]]:
    """Each dotted name with its value, unless that is None: {"a": {"b": 1}} gives ("a.b", 1)."""
    for name, value in flags.items():
        if isinstance(value, Mapping):
            yield from flattened(value, f"{prefix}{name}.")
        elif value is not None:
            yield prefix + name, value


def counted(count: int, noun: str) -> str:
    """Such as "1 episode" or "1,200 episodes"."""
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def size_text(size: float) -> str:
    """A number of bytes, such as "12.3 MB"."""
    for unit in ("B", "kB", "MB", "GB"):
        if size < 1000:
            return f"{size:.3g} {unit}"
        size /= 1000
    return f"{size:.3g} TB"


def _flag_text(value: object) -> str:
    if isinstance(value, list | tuple):
        items = ",".join(_list_item_text(item) for item in value)
        return f"[{items}]"
    if isinstance(value, bool):
        return str(value).lower()
    return str(value)


def _list_item_text(item: object) -> str:
    text = str(item)
    if NEEDS_NO_QUOTES.fullmatch(text):
        return text
    return json.dumps(text)
