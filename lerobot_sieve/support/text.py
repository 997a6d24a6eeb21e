"""Show values to people. Text from a dataset stays text, in a terminal and in a command."""

import json
import re
import shlex
from collections.abc import Iterator, Mapping
from typing import IO, Any

CONTROL_CODES = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def printable(text: object, stream: IO[str] | None = None) -> str:
    """Text with no control codes. What the stream's encoding lacks, as cp1252 lacks Japanese, is escaped."""
    harmless = CONTROL_CODES.sub("\N{REPLACEMENT CHARACTER}", str(text))
    encoding = getattr(stream, "encoding", None) or "utf-8"
    return harmless.encode(encoding, "backslashreplace").decode(encoding)


def shell_command(program: str, flags: Mapping[str, Any]) -> str:
    """Flags that are None are left out, and nested ones are dotted."""
    return " ".join([program, *(f"--{name}={shlex.quote(_flag_value(value))}" for name, value in flattened(flags))])


def flattened(flags: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in flags.items():
        if isinstance(value, Mapping):
            yield from flattened(value, f"{prefix}{name}.")
        elif value is not None:
            yield prefix + name, value


def size_text(size: float) -> str:
    for unit in ("B", "kB", "MB", "GB"):
        if size < 1000:
            return f"{size:.3g} {unit}"
        size /= 1000
    return f"{size:.3g} TB"


def _flag_value(value: Any) -> str:
    if isinstance(value, list | tuple):
        plain = re.compile(r"[\w./-]+(:[\w-]+)?")
        return f"[{','.join(text if plain.fullmatch(text) else json.dumps(text) for text in map(str, value))}]"
    return str(value).lower() if isinstance(value, bool) else str(value)
