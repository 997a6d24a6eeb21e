"""The commands that make a result again, from its recipe."""

from dataclasses import asdict
from typing import Any

from lerobot_sieve.recipes import Recipe
from lerobot_sieve.settings import SelectSettings, Settings
from lerobot_sieve.text import flattened


def source_flags(source: Recipe) -> dict[str, Any]:
    return (
        {"repo_id": source["repo_id"], "revision": source["commit"]} if source["repo_id"] else {"root": source["name"]}
    )


def changed_flags(settings: dict[str, Any], defaults: Settings) -> dict[str, Any]:
    usual = dict(flattened(asdict(defaults)))
    return {name: value for name, value in flattened(settings) if value != usual.get(name)}


def select_flags(recipe: Recipe) -> dict[str, Any]:
    version = {"format": recipe["format"]} if recipe.get("format", "v3.0") != "v3.0" else {}
    return source_flags(recipe["source"]) | changed_flags(recipe["settings"], SelectSettings()) | version
