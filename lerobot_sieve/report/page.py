"""Put a page's markup, style, script and data into one file that loads nothing else."""

import json
from collections.abc import Mapping
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

PACKAGE = "lerobot_sieve.report"
MAX_DATA_CHARACTERS = 24_000_000  # With its markup and scripts, a page stays under 25 MB.


def render(name: str, title: str, data: Mapping[str, object]) -> str:
    """The HTML of assets/<name>.html. The scripts put `data` into the page only as text nodes."""
    return render_fragment(
        name,
        title=title.encode(errors="replace").decode(),  # A lone surrogate could not be written to the file.
        asset=_asset,
        data=_as_json(data),
    )


def render_fragment(name: str, **values: object) -> str:
    """The template assets/<name>.html, with all text in `values` escaped."""
    environment = Environment(loader=PackageLoader(PACKAGE, "assets"), autoescape=True, undefined=StrictUndefined)
    return environment.get_template(f"{name}.html").render(values)


def room_left(data: Mapping[str, object]) -> int:
    """How many more characters a page with this data can take."""
    return MAX_DATA_CHARACTERS - len(_as_json(data))


def _as_json(data: Mapping[str, object]) -> str:
    text = json.dumps(data, separators=(",", ":"), allow_nan=False)
    return text.replace("<", "\\u003c")  # Otherwise a task called </script> would end the element.


def _asset(name: str) -> Markup:
    """A script or a style sheet, as it is written."""
    return Markup((files(PACKAGE) / "assets" / name).read_text(encoding="utf-8"))
