"""Put a page's markup, style, script and data into one file that loads nothing else."""

import json
from collections.abc import Mapping
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

PACKAGE = "lerobot_sieve.report"


def render(name: str, title: str, data: Mapping[str, object]) -> str:
    """The HTML of assets/<name>.html. The scripts put `data` into the page only as text nodes."""
    environment = Environment(loader=PackageLoader(PACKAGE, "assets"), autoescape=True, undefined=StrictUndefined)
    template = environment.get_template(f"{name}.html")
    data_json = json.dumps(data, separators=(",", ":"), allow_nan=False)
    return template.render(
        title=title.encode(errors="replace").decode(),  # A lone surrogate could not be written to the file.
        asset=_asset,
        data=data_json.replace("<", "\\u003c"),  # Otherwise a task called </script> would end the element.
    )


def _asset(name: str) -> Markup:
    """A script or a style sheet, as it is written."""
    return Markup((files(PACKAGE) / "assets" / name).read_text(encoding="utf-8"))
