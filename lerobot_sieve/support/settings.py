"""What all settings share. Each has a default and a help text, from which the command line is generated."""

from collections.abc import Mapping
from dataclasses import Field, dataclass, field, fields, is_dataclass
from pathlib import Path
from typing import Any, ClassVar, Self, TypeVar

from lerobot_sieve.support.conversion import converted, required_type
from lerobot_sieve.support.errors import SieveError, unknown_name

T = TypeVar("T")


def setting(default: T, help: str, choices: tuple[str, ...] = (), within: tuple[float, float] | None = None) -> T:
    return field(default=default, metadata={"help": help, "choices": choices, "within": within})


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Converts each value to its field's type and checks it, or raises SieveError."""

    flag_prefix: ClassVar[str] = "--"

    def __new__(cls, *values: object, **keywords: object) -> Self:
        """Sees the arguments before the generated `__init__` can answer them with a TypeError."""
        names = [spec.name for spec in fields(cls)]
        if values:
            raise SieveError(f"{cls.__name__} takes only keywords: {', '.join(names)}.")
        for keyword in keywords:
            if keyword not in names:
                raise _unknown_keyword(cls, keyword)
        return super().__new__(cls)

    def __post_init__(self) -> None:
        for spec in fields(self):
            flag = self.flag_prefix + spec.name
            value = getattr(self, spec.name)
            if is_dataclass(spec.type):
                value = _as_group(value, spec)
            else:
                value = converted(value, spec.type, flag)
                _check_allowed(value, spec, flag)
            object.__setattr__(self, spec.name, value)

    def part(self, kind: type[T]) -> T:
        """Just the settings of one of its base classes."""
        return kind(**self.values_of(kind))

    def values_of(self, kind: type[Any]) -> dict[str, Any]:
        return {spec.name: getattr(self, spec.name) for spec in fields(kind)}


def _unknown_keyword(kind: type[Settings], keyword: str) -> SieveError:
    inner_name = keyword.rpartition(".")[2]
    for spec in fields(kind):
        if is_dataclass(spec.type) and inner_name in (inner.name for inner in fields(spec.type)):
            group = required_type(spec.type).__name__
            return SieveError(f"Unknown keyword {keyword!r}. Did you mean {spec.name}={group}({inner_name}=...)?")
    return unknown_name("keyword", keyword, (spec.name for spec in fields(kind)))


def _as_group(value: object, spec: Field) -> object:
    """Nested settings may also come as a dict of their keywords, or as None for their defaults."""
    kind = required_type(spec.type)
    if isinstance(value, kind):
        return value
    if value is None:
        return kind()
    if isinstance(value, Mapping):
        return kind(**{str(name): entry for name, entry in value.items()})
    keywords = ", ".join(f"{inner.name}=..." for inner in fields(kind))
    raise SieveError(f"{spec.name} takes {kind.__name__}({keywords}) or a dict of the same, not {value!r}.")


def _check_allowed(value: Any, spec: Field, flag: str) -> None:
    if value is None:
        return
    choices = spec.metadata.get("choices")
    if choices and value not in choices:
        raise unknown_name(flag, value, choices)
    if within := spec.metadata.get("within"):
        lowest, highest = within
        if not lowest <= value <= highest:
            raise SieveError(f"{flag} is {value}. Give a value from {lowest:g} to {highest:g}.")


@dataclass(frozen=True, kw_only=True)
class Running(Settings):
    """Where the work happens. None of these changes the result."""

    device: str | None = setting(None, "Device for models: cpu, cuda, cuda:1, mps. Unset, the fastest present.")
    cache_dir: Path | None = setting(None, "Folder for cached features. Unset, $HF_HOME/lerobot-sieve.")
    engine: str = setting("local", "ray spreads the heavy work over every GPU or node.", ("local", "ray"))
