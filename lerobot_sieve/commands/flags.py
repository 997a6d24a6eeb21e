"""Turn a settings dataclass into flags, in draccus's style, and the flags back into the dataclass.

draccus's own parser reads every value as YAML, which turns the revision 0123456 into 42798 and refuses the folder
2026-01-02. So values stay text until draccus decodes each to its field's type.
"""

import argparse
from collections.abc import Iterator
from dataclasses import Field, fields, is_dataclass
from pathlib import Path
from typing import Any, NoReturn, TypeVar, get_args, get_origin

from lerobot_sieve.errors import SieveError, unknown_name
from lerobot_sieve.text import flattened

T = TypeVar("T")
EXAMPLES = {bool: "true or false", int: "a whole number", float: "a number", list: "a list such as [1,2]"}


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise SieveError(f"{message[0].upper()}{message[1:]}. See `{self.prog} --help`.")


def parse(kind: type[T], command: str, arguments: list[str]) -> T:
    specs = dict(_flat_fields(kind))
    parser = Parser(f"lerobot-sieve {command}", "%(prog)s [--flag=value ...]", kind.__doc__, allow_abbrev=False)
    for name, spec in specs.items():
        default = (
            ""
            if spec.default is None
            else f" Default: {str(spec.default).lower() if _base(spec) is bool else spec.default}."
        )
        shown = "|".join(spec.metadata["choices"]) or {bool: "true|false", list: "[..]"}.get(
            _base(spec), _base(spec).__name__.upper()
        )
        bare: dict[str, Any] = {"nargs": "?", "const": "true"} if _base(spec) is bool else {}
        parser.add_argument(
            f"--{name}", dest=name, metavar=shown, help=(spec.metadata["help"] + default).replace("%", "%%"), **bare
        )
    parser.add_argument(
        "--config_path", metavar="PATH", help="A YAML or JSON file of these settings. Flags override it."
    )
    given, unknown = parser.parse_known_args(arguments)
    typed = {name: value for name, value in vars(given).items() if value is not None}
    values = dict(_flat_config(Path(typed.pop("config_path")))) if "config_path" in typed else {}
    for name in [*(argument.partition("=")[0] for argument in unknown), *(f"--{n}" for n in values if n not in specs)]:
        raise unknown_name("flag", name, (f"--{known}" for known in specs))
    return _built(kind, {name: _decoded(name, specs[name], value) for name, value in (values | typed).items()})


def _flat_fields(kind: Any, prefix: str = "") -> Iterator[tuple[str, Field]]:
    for spec in fields(kind):
        if is_dataclass(spec.type):
            yield from _flat_fields(spec.type, f"{prefix}{spec.name}.")
        else:
            yield prefix + spec.name, spec


def _built(kind: Any, values: dict[str, Any], prefix: str = "") -> Any:
    own = {spec.name: values[prefix + spec.name] for spec in fields(kind) if prefix + spec.name in values}
    groups = {s.name: _built(s.type, values, f"{prefix}{s.name}.") for s in fields(kind) if is_dataclass(s.type)}
    return kind(**own, **groups)


def _required_type(spec: Field) -> Any:
    return get_args(spec.type)[0] if type(None) in get_args(spec.type) else spec.type


def _base(spec: Field) -> type:
    return get_origin(_required_type(spec)) or _required_type(spec)


def _decoded(name: str, spec: Field, value: Any) -> Any:
    import draccus
    import yaml

    base = _base(spec)
    if value in ("null", "None") and spec.default is None:
        return None
    try:
        if base is list and isinstance(value, str):
            is_one_path = not value.startswith("[") and get_args(_required_type(spec))[0] is Path
            value = (
                [value] if is_one_path else yaml.load(value if value.startswith("[") else f"[{value}]", yaml.BaseLoader)
            )
        if value == "" or isinstance(value, list) != (base is list):
            raise ValueError(value)
        return draccus.decode(_required_type(spec), value.lower() if base is bool else value)
    except (draccus.utils.DecodingError, yaml.YAMLError, ValueError) as error:
        raise SieveError(f"--{name} takes {EXAMPLES.get(base, 'one value')}, not {value!r}.") from error


def _flat_config(path: Path) -> Iterator[tuple[str, Any]]:
    import yaml

    try:
        # Tabs indent JSON, but YAML forbids them.
        config = yaml.load(path.read_text(encoding="utf-8-sig").expandtabs(), yaml.BaseLoader) or {}
    except (OSError, ValueError, yaml.YAMLError) as error:
        raise SieveError(f"--config_path: cannot read {path} ({' '.join(str(error).split())}).") from error
    if not isinstance(config, dict):
        raise SieveError(f"--config_path: {path} must map flag names to values.")
    return flattened(config)
