"""The one exception that users are meant to see, and the wording that its messages share."""

from collections.abc import Callable, Iterable
from difflib import get_close_matches
from functools import wraps
from importlib.util import find_spec
from inspect import signature
from typing import ParamSpec, TypeVar

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
# What code that trusts the form of stored metadata raises on a value of the wrong kind or size.
MALFORMED_VALUE_ERRORS = (TypeError, ValueError, AttributeError, IndexError, OverflowError, ZeroDivisionError)


class SieveError(Exception):
    """Bad input. The message names the file or flag, and the remedy."""


def unknown_name(what: str, name: object, valid: Iterable[str]) -> SieveError:
    """The error to raise for a name that is not among the valid ones. `what` is its kind, such as "flag"."""
    names = list(valid)
    sentences = [f"Unknown {what} {name!r}."]
    closest = get_close_matches(str(name), names, n=1)
    if closest:
        sentences.append(f"Did you mean {closest[0]}?")
    choices = ", ".join(names) or "nothing"
    sentences.append(f"Choose from: {choices}.")
    return SieveError(" ".join(sentences))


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
    """Such as "1, 2, 3 and 5 more"."""
    texts = [str(item) for item in items]
    shown = ", ".join(texts[:limit])
    if len(texts) > limit:
        return f"{shown} and {len(texts) - limit} more"
    return shown


def require(module: str, purpose: str, extra: str | None = None) -> None:
    """Refuse to go on without a module. `extra` installs it; one with no extra comes with a newer Python."""
    if find_spec(module) is not None:
        return
    if extra:
        raise SieveError(f"{purpose} needs {module}. Install lerobot-sieve[{extra}].")
    raise SieveError(f"{purpose} needs {module}. It is installed on Python 3.12 and later.")
