"""The flags that make a subset again, from its recipe."""

from typing import Any

from lerobot_sieve.dataset.recipes import Recipe
from lerobot_sieve.dataset.reproduce import changed_flags, source_flags
from lerobot_sieve.selection.settings import SelectSettings


def select_flags(recipe: Recipe) -> dict[str, Any]:
    version = {"format": recipe["format"]} if recipe.get("format", "v3.0") != "v3.0" else {}
    return source_flags(recipe["source"]) | changed_flags(recipe["settings"], SelectSettings()) | version
