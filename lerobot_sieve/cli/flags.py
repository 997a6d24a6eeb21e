"""Turn a settings dataclass into flags, in draccus's style, and the flags back into the dataclass.

draccus's own parser reads every value as YAML, which turns the revision 0123456 into 42798 and refuses the folder
2026-01-02. So values stay text until each is converted to its field's type.
"""

import argparse
from dataclasses import Field, fields, is_dataclass
from pathlib import Path
from typing import Any, NoReturn, TypeVar

from lerobot_sieve.support.conversion import Names, converted, is_list_type, is_optional, required_type
from lerobot_sieve.support.errors import SieveError, unknown_name
from lerobot_sieve.support.settings import Settings

Chosen = TypeVar("Chosen", bound=Settings)
Given = dict[str, list[object]]  # Every value given for each flag, by dotted name, not yet converted.
CONFIG_HELP = "A YAML or JSON file of these settings. Flags override it."


class Parser(argparse.ArgumentParser):
    """Raises SieveError where argparse would print its usage and exit."""

    def error(self, message: str) -> NoReturn:
        raise SieveError(f"{message[0].upper()}{message[1:]}. See `{self.prog} --help`.")


def parse(kind: type[Chosen], command: str, arguments: list[str]) -> Chosen:
    """The settings that `arguments` give. The docstring of `kind` heads the `--help` of the command."""
    specs = _flat_fields(kind)
    parser = _parser(command, kind.__doc__, specs)
    parsed, strays = parser.parse_known_args(arguments)
    typed: Given = {name: values for name, values in vars(parsed).items() if values is not None}
    from_file = _config(typed.pop("config_path", []), specs)

    unknown = [argument.partition("=")[0] for argument in strays]
    unknown += [f"--{name}" for name in from_file if name not in specs]
    if unknown:
        raise unknown_name("flag", unknown[0], [f"--{name}" for name in specs])

    values = {}
    for name, given in (from_file | typed).items():
        flag = f"--{name}"
        if name not in typed:
            flag += " in the --config_path file"
        spec = specs[name]
        values[name] = (_all_values if spec.metadata["repeats"] else _one_value)(flag, given, spec.type)
    return _built(kind, values)


def _flat_fields(kind: type[Settings], prefix: str = "") -> dict[str, Field]:
    """By dotted name, with those of each group in its place."""
    specs = {}
    for spec in fields(kind):
        name = prefix + spec.name
        if is_dataclass(spec.type):
            specs.update(_flat_fields(required_type(spec.type), f"{name}."))
        else:
            specs[name] = spec
    return specs


def _parser(command: str, description: str | None, specs: dict[str, Field]) -> Parser:
    parser = Parser(
        prog=f"lerobot-sieve {command}",
        usage="%(prog)s [--flag=value ...]",
        description=description,
        allow_abbrev=False,
    )
    for name, spec in specs.items():
        _add_flag(parser, name, spec)
    parser.add_argument("--config_path", action="append", metavar="PATH", help=CONFIG_HELP)
    return parser


def _add_flag(parser: Parser, name: str, spec: Field) -> None:
    flag = parser.add_argument(f"--{name}", dest=name, action="append", help=_help_text(spec))
    kind = required_type(spec.type)
    if kind is bool:
        flag.metavar = "true|false"
        flag.nargs = "?"  # Alone, the flag means true.
        flag.const = "true"
    elif is_list_type(kind):
        flag.metavar = "[..]"
    elif kind == Names:
        flag.metavar = "{..}"
    elif spec.metadata["choices"]:
        flag.metavar = "|".join(spec.metadata["choices"])
    else:
        flag.metavar = kind.__name__.upper()


def _help_text(spec: Field) -> str:
    text = spec.metadata["help"].replace("%", "%%")  # argparse formats it with %.
    if spec.default is None:
        return text
    default = str(spec.default)
    if isinstance(spec.default, bool):
        default = default.lower()
    return f"{text} Default: {default}."


def _config(given_paths: list[object], specs: dict[str, Field]) -> Given:
    if not given_paths:
        return {}
    from lerobot_sieve.cli.config_file import read_config  # It imports yaml.

    return read_config(_one_value("--config_path", given_paths, Path), flags=specs.keys())


def _one_value(flag: str, given: list[object], kind: Any) -> Any:
    """The value of a flag, as the annotation `kind`. It may be given many times, if they all agree."""
    values = [_decoded(flag, text, kind) for text in given]
    for text, value in zip(given[1:], values[1:], strict=True):
        if value != values[0]:
            remedy = "Give it once."
            if is_list_type(kind):
                remedy = "Give it once, with one list of all its values."
            raise SieveError(f"{flag} is given twice, as {given[0]!r} and as {text!r}. {remedy}")
    return values[0]


def _all_values(flag: str, given: list[object], kind: Any) -> list[object] | None:
    """The items of every list that is given."""
    lists = [_decoded(flag, text, kind) for text in given]
    return [item for items in lists for item in items or ()] or None


def _decoded(flag: str, text: object, kind: Any) -> Any:
    if is_optional(kind) and text in ("null", "None"):
        return None
    return converted(text, kind, flag)


def _built(kind: type[Chosen], values: dict[str, object], prefix: str = "") -> Chosen:
    """`values` are by dotted name."""
    keywords = {}
    for spec in fields(kind):
        name = prefix + spec.name
        if is_dataclass(spec.type):
            keywords[spec.name] = _built(required_type(spec.type), values, f"{name}.")
        elif name in values:
            keywords[spec.name] = values[name]
    return kind(**keywords)
