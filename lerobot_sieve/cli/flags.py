"""Turn a settings dataclass into flags, in draccus's style, and the flags back into the dataclass.

draccus's own parser reads every value as YAML, which turns the revision 0123456 into 42798 and refuses the folder
2026-01-02. So values stay text until each is converted to its field's type.
"""

import argparse
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import Field, fields, is_dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar, get_origin

from lerobot_sieve.support.conversion import converted, required_type
from lerobot_sieve.support.errors import SieveError, unknown_name

if TYPE_CHECKING:
    import yaml

T = TypeVar("T")
Given = dict[str, list[object]]  # Every value given for each flag, not yet converted.


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise SieveError(f"{message[0].upper()}{message[1:]}. See `{self.prog} --help`.")


def parse(kind: type[T], command: str, arguments: list[str]) -> T:
    specs = dict(_flat_fields(kind))
    parser = Parser(f"lerobot-sieve {command}", "%(prog)s [--flag=value ...]", kind.__doc__, allow_abbrev=False)
    for name, spec in specs.items():
        _add_flag(parser, name, spec)
    config_help = "A YAML or JSON file of these settings. Flags override it."
    parser.add_argument("--config_path", action="append", metavar="PATH", help=config_help)

    parsed, strays = parser.parse_known_args(arguments)
    typed: Given = {name: values for name, values in vars(parsed).items() if values is not None}
    config: Given = {}
    if "config_path" in typed:
        path = _agreed("--config_path", typed.pop("config_path"), Path)
        config = _read_config(path)

    unknown = [argument.partition("=")[0] for argument in strays]
    unknown += [f"--{name}" for name in config if name not in specs]
    if unknown:
        raise unknown_name("flag", unknown[0], (f"--{name}" for name in specs))

    values = {}
    for name, given in (config | typed).items():
        where = f"--{name}" if name in typed else f"--{name} in the --config_path file"
        values[name] = _agreed(where, given, specs[name].type)
    return _built(kind, values)


def _add_flag(parser: Parser, name: str, spec: Field) -> None:
    kind = required_type(spec.type)
    help_text = spec.metadata["help"].replace("%", "%%")
    if spec.default is not None:
        default = str(spec.default).lower() if kind is bool else spec.default
        help_text += f" Default: {default}."
    flag = parser.add_argument(f"--{name}", dest=name, action="append", help=help_text)
    if kind is bool:
        flag.metavar = "true|false"
        flag.nargs = "?"  # Alone, the flag means true.
        flag.const = "true"
    elif get_origin(kind) is list:
        flag.metavar = "[..]"
    else:
        flag.metavar = "|".join(spec.metadata["choices"]) or kind.__name__.upper()


def _flat_fields(kind: Any, prefix: str = "") -> Iterator[tuple[str, Field]]:
    for spec in fields(kind):
        if is_dataclass(spec.type):
            yield from _flat_fields(spec.type, f"{prefix}{spec.name}.")
        else:
            yield prefix + spec.name, spec


def _built(kind: Any, values: dict[str, object], prefix: str = "") -> Any:
    keywords = {}
    for spec in fields(kind):
        name = prefix + spec.name
        if is_dataclass(spec.type):
            keywords[spec.name] = _built(spec.type, values, f"{name}.")
        elif name in values:
            keywords[spec.name] = values[name]
    return kind(**keywords)


def _agreed(flag: str, given: list[object], kind: Any) -> Any:
    """The one value of a flag, however many times it was given."""
    first, *repeats = (_decoded(flag, text, kind) for text in given)
    for text, value in zip(given[1:], repeats, strict=True):
        if value != first:
            is_list = get_origin(required_type(kind)) is list
            remedy = "Give it once, with one list of all its values." if is_list else "Give it once."
            raise SieveError(f"{flag} is given twice, as {given[0]!r} and as {text!r}. {remedy}")
    return first


def _decoded(flag: str, text: object, kind: Any) -> object:
    is_optional = required_type(kind) is not kind
    if is_optional and text in ("null", "None"):
        return None
    return converted(text, kind, flag)


def _read_config(path: Path) -> Given:
    import yaml

    given: Given = defaultdict(list)
    try:
        text = path.expanduser().read_text(encoding="utf-8-sig").expandtabs()  # Tabs indent JSON, but not YAML.
        # Loading would keep only the last of a repeated key, whereas the tree of nodes has them all.
        tree = yaml.compose(text, yaml.BaseLoader)
        if tree is None:
            return {}
        if not isinstance(tree, yaml.MappingNode):
            raise SieveError(f"--config_path: {path} must map flag names to values.")
        for name, value in _entries(tree):
            given[name].append(value)
    except (OSError, ValueError, RecursionError, yaml.YAMLError) as error:
        raise SieveError(f"--config_path: cannot read {path} ({' '.join(str(error).split())}).") from error
    return dict(given)


def _entries(mapping: "yaml.MappingNode", prefix: str = "") -> Iterator[tuple[str, object]]:
    """Each dotted name with its text, or its list of texts."""
    import yaml

    for key, node in mapping.value:
        name = f"{prefix}{key.value}"
        if isinstance(node, yaml.MappingNode):
            yield from _entries(node, f"{name}.")
        else:
            yield name, yaml.BaseLoader("").construct_document(node)
