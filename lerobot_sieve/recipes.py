"""`recipe.json`: how a subset, pool, manifest or mix was made. It is published, so it holds no local path."""

import json
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

from lerobot_sieve import __version__
from lerobot_sieve.errors import SieveError
from lerobot_sieve.settings import Settings

# A kind's version rises when an earlier release would misread it. Version 2 of a pool can remove episodes, that of a
# manifest identifies them, and that of a mix says where each joint's value lies.
FORMAT_VERSIONS = {"subset": 1, "pool": 2, "mined": 2, "mix": 2}
DATASET_RECIPE = "meta/sieve/recipe.json"
SELECTION_TABLE = "meta/sieve/selection.parquet"
MANIFEST_FOLDER = "meta/sieve/mined/"
LOCAL_SETTINGS = ("device", "cache_dir", "engine", "human_root")
Recipe = dict[str, Any]


def make_recipe(kind: str, settings: Settings, **entries: Any) -> Recipe:
    public = {spec.name: getattr(settings, spec.name) for spec in fields(settings) if spec.name not in LOCAL_SETTINGS}
    recipe = {
        "format_version": FORMAT_VERSIONS[kind],
        "kind": kind,
        "package_version": __version__,
        "settings": public,
        **entries,
    }
    return json.loads(json.dumps(recipe, default=_plain))


def _plain(value: Any) -> Any:
    if isinstance(value, Settings):
        return asdict(value)
    if isinstance(value, Path):
        return value.name
    return value.tolist() if hasattr(value, "tolist") else list(value)


def write_recipe(path: Path, recipe: Recipe) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.partial")
    partial.write_text(json.dumps(recipe, indent=2))
    partial.replace(path)


def read_recipe(path: Path, kinds: tuple[str, ...], remedy: str) -> Recipe:
    try:
        recipe = json.loads(path.read_bytes())
        version, kind = int(recipe["format_version"]), recipe["kind"]
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise SieveError(f"Cannot read {path}. {remedy}") from error
    if version > FORMAT_VERSIONS.get(str(kind), 1):
        raise SieveError(f"{path} has format version {version}. Upgrade lerobot-sieve to open it.")
    if kind not in kinds:
        raise SieveError(f"{path} describes a {kind}. {remedy}")
    return recipe
