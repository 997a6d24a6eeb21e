"""Put a page's markup, style, script and data into one file that loads nothing else."""

import json
from collections.abc import Mapping
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined

PACKAGE = "lerobot_sieve.report"


def render(name: str, title: str, data: Mapping[str, object]) -> str:
    """The HTML of assets/<name>.html. The scripts put `data` into the page only as text nodes."""
    environment = Environment(loader=PackageLoader(PACKAGE, "assets"), autoescape=True, undefined=StrictUndefined)
    template = environment.get_template(f"{name}.html")
    data_json = json.dumps(data, separators=(",", ":"), allow_nan=False)
    return template.render(
        title=title.encode(errors="replace").decode(),  # A lone surrogate could not be written to the file.
        style=_asset("style.css"),
        script=_asset("common.js") + _asset(f"{name}.js"),
        data=data_json.replace("<", "\\u003c"),  # Otherwise a task called </script> would end the element.
    )


def _asset(name: str) -> str:
    return (files(PACKAGE) / "assets" / name).read_text(encoding="utf-8")
