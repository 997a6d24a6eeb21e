"""What all settings share. Each has a default and a help text, from which the command line is generated."""

from collections.abc import Callable, Mapping
from dataclasses import Field, dataclass, field, fields, is_dataclass
from functools import wraps
from pathlib import Path
from typing import Any, ClassVar, Self, TypeVar

from lerobot_sieve.support.conversion import converted, required_type
from lerobot_sieve.support.errors import Arguments, Result, SieveError, unknown_name

Value = TypeVar("Value")
Part = TypeVar("Part", bound="Settings")


def setting(
    default: Value,
    help: str,
    choices: tuple[str, ...] = (),
    within: tuple[float, float] | None = None,
    repeats: bool = False,
) -> Value:
    """Declare a field of a settings class.

    Args:
        default: Its value when none is given.
        help: What `--help` says of it.
        choices: The only values allowed, if any are listed.
        within: The least and the greatest value allowed.
        repeats: Whether its flag adds to the list each time that it is given.
    """
    return field(default=default, metadata={"help": help, "choices": choices, "within": within, "repeats": repeats})


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Takes only keywords. Converts each value to its field's type and checks it, or raises SieveError.

    A field whose type is another settings class is a group. Its flags are dotted, as in `--encoder.model`.
    """

    flag_prefix: ClassVar[str] = "--"

    def __new__(cls, *values: object, **keywords: object) -> Self:
        """Sees the arguments before the generated `__init__` can answer them with a TypeError."""
        names = _field_names(cls)
        if values:
            raise SieveError(f"{cls.__name__} takes only keywords: {', '.join(names)}.")
        for keyword in keywords:
            if keyword not in names:
                _refuse_outside_its_group(cls, keyword)
                raise unknown_name("keyword", keyword, names)
        return super().__new__(cls)

    def __post_init__(self) -> None:
        for spec in fields(self):
            given = getattr(self, spec.name)
            if is_dataclass(spec.type):
                value = _as_group(given, spec)
            else:
                flag = self.flag_prefix + spec.name
                value = converted(given, spec.type, flag)
                _check_allowed(value, spec, flag)
            object.__setattr__(self, spec.name, value)  # The class is frozen.

    def part(self, kind: type[Part]) -> Part:
        """Just the settings of `kind`, which is one of its base classes."""
        return kind(**self.values_of(kind))

    def values_of(self, kind: type["Settings"]) -> dict[str, Any]:
        """The settings of `kind`, one of its base classes, to pass on as keywords."""
        return {name: getattr(self, name) for name in _field_names(kind)}


@dataclass(frozen=True, kw_only=True)
class Running(Settings):
    """Where the work happens: on which `device`, with which `cache_dir` and by which `engine`.

    None of these changes the result.
    """

    device: str | None = setting(None, "Device for models: cpu, cuda, cuda:1, mps. Unset, the fastest present.")
    cache_dir: Path | None = setting(None, "Folder for cached features. Unset, $HF_HOME/lerobot-sieve.")
    engine: str = setting("local", "ray spreads the heavy work over every GPU or node.", ("local", "ray"))


def _field_names(kind: type[Settings]) -> list[str]:
    return [spec.name for spec in fields(kind)]


def suggesting_groups(kind: type[Settings]) -> Callable[[Callable[Arguments, Result]], Callable[Arguments, Result]]:
    """For a function that takes these settings: answer `urdf=` with the way to give it, `robot=RobotSettings(...)`."""

    def decorate(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
        @wraps(function)
        def checked(*values: Arguments.args, **keywords: Arguments.kwargs) -> Result:
            for keyword in keywords:
                _refuse_outside_its_group(kind, keyword)
            return function(*values, **keywords)

        return checked

    return decorate


def _refuse_outside_its_group(kind: type[Settings], keyword: str) -> None:
    inner_name = keyword.rpartition(".")[2]
    for spec in fields(kind):
        group = required_type(spec.type)
        if is_dataclass(spec.type) and inner_name in _field_names(group):
            meant = f"{spec.name}={group.__name__}({inner_name}=...)"
            raise SieveError(f"Unknown keyword {keyword!r}. Did you mean {meant}?")


def _as_group(given: object, spec: Field) -> object:
    """A group may also come as a dict of its keywords, or as None for its defaults."""
    group = required_type(spec.type)
    if isinstance(given, group):
        return given
    if given is None:
        return group()
    if isinstance(given, Mapping):
        return group(**{str(name): value for name, value in given.items()})
    keywords = ", ".join(f"{name}=..." for name in _field_names(group))
    raise SieveError(f"{spec.name} takes {group.__name__}({keywords}) or a dict of the same, not {given!r}.")


def _check_allowed(value: object, spec: Field, flag: str) -> None:
    if value is None:
        return
    choices = spec.metadata.get("choices")
    if choices and value not in choices:
        raise unknown_name(flag, value, choices)
    within = spec.metadata.get("within")
    if within and not isinstance(value, str):
        lowest, highest = within
        if not lowest <= value <= highest:
            raise SieveError(f"{flag} is {value}. Give a value from {lowest:g} to {highest:g}.")
