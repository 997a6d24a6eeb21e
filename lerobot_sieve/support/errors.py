"""The one exception that users are meant to see."""

from collections.abc import Callable, Iterable
from difflib import get_close_matches
from functools import wraps
from importlib.util import find_spec
from inspect import signature
from typing import ParamSpec, TypeVar

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


class SieveError(Exception):
    """Bad input. The message names the file or flag, and the remedy."""


def unknown_name(what: str, name: object, valid: Iterable[str]) -> SieveError:
    names = list(valid)
    close = get_close_matches(str(name), names, n=1)
    hint = f" Did you mean {close[0]}?" if close else ""
    return SieveError(f"Unknown {what} {name!r}.{hint} Choose from: {', '.join(names) or 'nothing'}.")


def suggesting_keywords(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Answer a misspelt keyword with the nearest that the function takes, where Python would raise a TypeError."""
    names = [name for name in signature(function).parameters if name != "self"]

    @wraps(function)
    def checked(*values: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        for keyword in keywords:
            if keyword not in names:
                raise unknown_name("keyword", keyword, names)
        return function(*values, **keywords)

    return checked


def abridged(items: Iterable[object], limit: int = 8) -> str:
    texts = [str(item) for item in items]
    return ", ".join(texts[:limit]) + (f" and {len(texts) - limit} more" if len(texts) > limit else "")


def require(module: str, purpose: str, extra: str | None = None) -> None:
    if find_spec(module) is None:
        remedy = f"Install lerobot-sieve[{extra}]." if extra else "It is installed on Python 3.12 and later."
        raise SieveError(f"{purpose} needs {module}. {remedy}")
