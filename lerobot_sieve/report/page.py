"""Put a page's markup, style, script and data into one file that loads nothing else."""

import json
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined


def render(name: str, title: str, data: dict[str, Any]) -> str:
    """The scripts put `data` into the page only as text nodes."""
    assets = files("lerobot_sieve.report") / "assets"
    environment = Environment(
        loader=PackageLoader("lerobot_sieve.report", "assets"), autoescape=True, undefined=StrictUndefined
    )
    return environment.get_template(f"{name}.html").render(
        title=title.encode(errors="replace").decode(),
        style=(assets / "style.css").read_text(encoding="utf-8"),
        script="".join((assets / f"{part}.js").read_text(encoding="utf-8") for part in ("common", name)),
        data=json.dumps(data, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c"),
    )
