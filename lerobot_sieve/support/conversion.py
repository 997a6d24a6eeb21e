"""Convert what a person gave, as a flag's text or as any Python value, to the type of its setting.

NumPy, torch, pandas and Arrow are recognised by their methods and names, so that `--help` imports none of them.
"""

import os
import re
import reprlib
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from numbers import Real
from pathlib import Path
from typing import Any, Final, Literal, get_args, get_origin

from lerobot_sieve.support.errors import SieveError
from lerobot_sieve.support.text import one_line

AUTO: Final = "auto"
Auto = Literal["auto"]
NumberOrName = int | str
Names = Mapping[str, str]

# How an error describes each type, and its example of a list of them.
WANTED: dict[object, str] = {
    bool: "true or false",
    int: "a whole number",
    float: "a number",
    str: "one name",
    Path: "one path",
    Names: 'a mapping such as {"old": "new"}',
}
WANTED_IN_LISTS: dict[object, str] = {
    int: "[1,2]",
    float: "[0.1,0.2]",
    str: "[left,right]",
    Path: "[a,b]",
    NumberOrName: "[1,2,10-19]",
}
WHOLE_NUMBER = re.compile(r"\s*-?(0|[1-9]\d*)\s*")  # "007" stays text, since it may be a folder's name.
FLOAT32_DIGITS = 7  # The significant digits that it holds.
CANNOT_CONVERT = (TypeError, ValueError, OverflowError)


def is_optional(kind: Any) -> bool:
    """Whether the annotation allows None."""
    return type(None) in get_args(kind)


def required_type(kind: Any) -> Any:
    """`list[int]` for `list[int] | None`."""
    if is_optional(kind):
        return get_args(kind)[0]
    return kind


def is_list_type(kind: Any) -> bool:
    return get_origin(required_type(kind)) in (list, Sequence)


def converted(value: object, kind: Any, flag: str) -> object:
    """`value` as a plain bool, int, float, str or Path, or as a list of them.

    Args:
        value: Text, a plain value, or a scalar, array or other collection from any library.
        kind: The setting's annotation, such as `list[int] | None`.
        flag: The setting's name, for the error.
    """
    if value is None and is_optional(kind):
        return None
    takes_auto = Auto in get_args(kind)
    if takes_auto and isinstance(value, str) and value.lower() == AUTO:
        return AUTO
    kind = required_type(kind)
    if is_list_type(kind):
        return _to_list(value, get_args(kind)[0], flag)
    try:
        return CONVERTERS[kind](_plain(value))
    except CANNOT_CONVERT as error:
        wanted = f"{WANTED[kind]} or {AUTO}" if takes_auto else WANTED[kind]
        raise SieveError(f"{flag} takes {wanted}, not {_shown(value)}.") from error


def in_order(items: Iterable[Any]) -> list[Any]:
    """Numbers, and then names."""
    return sorted(items, key=lambda item: (isinstance(item, str), item))


def _to_list(value: object, kind: type, flag: str) -> list[object]:
    try:
        items = [_plain(item) for item in _items(value, kind)]
        is_mask = bool(items) and all(isinstance(item, bool) for item in items)
        if kind in (int, NumberOrName) and is_mask:
            raise SieveError(f"{flag} takes numbers, not a mask of booleans. Pass numpy.flatnonzero(mask).")
        return [CONVERTERS[kind](item) for item in items]
    except CANNOT_CONVERT as error:
        raise SieveError(f"{flag} takes a list such as {WANTED_IN_LISTS[kind]}, not {_shown(value)}.") from error


def _items(value: object, kind: type) -> list[object]:
    """One value stands for a list of one."""
    value = _plain(value)
    if isinstance(value, str):
        if kind is Path and (not value.startswith("[") or os.path.exists(value)):
            return [value]  # A path may hold commas and brackets.
        return _split(value)
    if isinstance(value, Set):
        return in_order(map(_plain, value))  # The recipe must not depend on the order of hashes.
    if isinstance(value, Iterable) and not isinstance(value, Mapping | bytes):
        return list(value)
    return [value]


def _split(text: str) -> list[object]:
    """`[a,"b, c"]`, with or without the brackets."""
    if not text:
        raise ValueError(text)
    return _parsed(text if text.startswith("[") else f"[{text}]")


def _parsed(text: str) -> Any:
    import yaml

    try:
        return yaml.load(text, yaml.BaseLoader)  # This loader leaves every item as text.
    except yaml.YAMLError as error:
        raise ValueError(text) from error


def _plain(value: Any) -> Any:
    """An array, a scalar or a device of some library, as Python's own lists, numbers and text."""
    if hasattr(value, "as_py"):
        return value.as_py()
    if type(value).__module__ == "torch" and type(value).__name__ == "device":
        return str(value)
    if not hasattr(value, "tolist"):
        return value
    plain = value.tolist()
    is_fraction = isinstance(plain, float) and not plain.is_integer()
    if is_fraction and value.dtype.itemsize == 4:
        # float32(0.7) is 0.69999999, which would keep 3 of 5 episodes where 0.7 keeps 4.
        return float(f"{plain:.{FLOAT32_DIGITS}g}")
    return plain


def _to_bool(value: object) -> bool:
    if isinstance(value, str) and value.lower() in ("true", "false"):
        return value.lower() == "true"
    if isinstance(value, int) and value in (0, 1):
        return bool(value)
    raise ValueError(value)


def _to_int(value: object) -> int:
    if isinstance(value, str | int) and not isinstance(value, bool):
        return int(value)
    number = _to_float(value)
    if not number.is_integer():
        raise ValueError(value)
    return int(number)


def _to_float(value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, str | Real):
        raise TypeError(value)
    return float(value)


def _to_text(value: object) -> str:
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, bool) or not isinstance(value, str | int) or value == "":
        raise ValueError(value)
    if isinstance(value, str):
        return value  # str() would turn a member of a string enum into its name.
    return str(value)


def _to_path(value: object) -> Path:
    if isinstance(value, int):
        raise TypeError(value)
    return Path(_to_text(value))


def _to_number_or_name(value: object) -> int | str:
    if isinstance(value, str) and not WHOLE_NUMBER.fullmatch(value):
        return _to_text(value)
    return _to_int(value)


def _to_names(value: object) -> dict[str, str]:
    if isinstance(value, str):
        value = _parsed(value)
    if not isinstance(value, Mapping):
        raise TypeError(value)
    return {_to_text(old): _to_text(new) for old, new in value.items()}


def _shown(value: object) -> str:
    return one_line(reprlib.repr(value))


CONVERTERS: dict[object, Callable[[object], object]] = {
    bool: _to_bool,
    int: _to_int,
    float: _to_float,
    str: _to_text,
    Path: _to_path,
    NumberOrName: _to_number_or_name,
    Names: _to_names,
}
