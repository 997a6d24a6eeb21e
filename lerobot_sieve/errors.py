"""The one exception that users are meant to see."""

from collections.abc import Iterable
from difflib import get_close_matches
from importlib.util import find_spec


class SieveError(Exception):
    """Bad input. The message names the file or flag, and the remedy."""


def unknown_name(what: str, name: object, valid: Iterable[str]) -> SieveError:
    names = list(valid)
    close = get_close_matches(str(name), names, n=1)
    hint = f" Did you mean {close[0]}?" if close else ""
    return SieveError(f"Unknown {what} {name!r}.{hint} Choose from: {', '.join(names) or 'nothing'}.")


def abridged(items: Iterable[object], limit: int = 8) -> str:
    texts = [str(item) for item in items]
    return ", ".join(texts[:limit]) + (f" and {len(texts) - limit} more" if len(texts) > limit else "")


def require(module: str, purpose: str, extra: str | None = None) -> None:
    if find_spec(module) is None:
        remedy = f"Install lerobot-sieve[{extra}]." if extra else "It is installed on Python 3.12 and later."
        raise SieveError(f"{purpose} needs {module}. {remedy}")
