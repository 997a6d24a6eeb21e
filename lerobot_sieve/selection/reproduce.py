"""The flags that make a subset again, from its recipe."""

import json

from lerobot_sieve.dataset.recipes import SubsetRecipe, sources_in
from lerobot_sieve.dataset.reproduce import changed_flags, source_list_flags, source_text
from lerobot_sieve.selection.settings import SelectSettings
from lerobot_sieve.support.conversion import AUTO
from lerobot_sieve.support.json_types import JsonObject

DEFAULT_FORMAT = "v3.0"


def select_flags(recipe: SubsetRecipe) -> dict[str, object]:
    """The source, and each setting that differs from its default."""
    flags = source_list_flags(sources_in(recipe)) | changed_select_flags(recipe["settings"], SelectSettings())
    if "like" in recipe:
        flags["like"] = source_text(recipe["like"])
    usual = SelectSettings(method=recipe["settings"]["method"])
    if flags.get("trim") == usual.trims:
        del flags["trim"]
    if flags.get("encoder.model") == usual.model:
        del flags["encoder.model"]
    if flags.get("keep") == AUTO:
        del flags["keep"]
    written_format = recipe.get("format", DEFAULT_FORMAT)
    if written_format != DEFAULT_FORMAT:
        flags["format"] = written_format
    return flags


def changed_select_flags(settings: JsonObject, defaults: SelectSettings) -> dict[str, object]:
    """A mapping would be taken for a group of flags, so --rename_map is given as its text."""
    if settings.get("rename_map"):
        settings = settings | {"rename_map": json.dumps(settings["rename_map"])}
    return changed_flags(settings, defaults)
