"""Read the flags in a `--config_path` file, which is YAML or JSON. Values stay text, as on the command line."""

from collections.abc import Container, Iterator
from pathlib import Path

import yaml

from lerobot_sieve.support.errors import SieveError
from lerobot_sieve.support.text import one_line


def read_config(path: Path, flags: Container[str]) -> dict[str, list[object]]:
    """Every value that the file gives for each dotted name. A mapping is a group, unless it is one of `flags`."""
    given: dict[str, list[object]] = {}
    try:
        text = path.expanduser().read_text(encoding="utf-8-sig").expandtabs()  # Tabs indent JSON, but not YAML.
        # Loading would keep only the last of a repeated key, whereas the tree of nodes has them all.
        tree = yaml.compose(text, yaml.BaseLoader)
        if tree is None:
            return {}
        if not isinstance(tree, yaml.MappingNode):
            raise SieveError(f"--config_path: {path} must map flag names to values.")
        for name, value in _entries(tree, flags):
            given.setdefault(name, []).append(value)
    except (OSError, ValueError, RecursionError, yaml.YAMLError) as error:
        raise SieveError(f"--config_path: cannot read {path} ({one_line(error)}).") from error
    return given


def _entries(mapping: yaml.MappingNode, flags: Container[str], prefix: str = "") -> Iterator[tuple[str, object]]:
    """Each dotted name with its text, or its list of texts."""
    for key, node in mapping.value:
        name = f"{prefix}{key.value}"
        if isinstance(node, yaml.MappingNode) and name not in flags:
            yield from _entries(node, flags, f"{name}.")
        else:
            yield name, yaml.BaseLoader("").construct_document(node)
