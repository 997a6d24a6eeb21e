"""The flags that make a subset again, from its recipe."""

from lerobot_sieve.dataset.recipes import SubsetRecipe
from lerobot_sieve.dataset.reproduce import changed_flags, source_flags
from lerobot_sieve.selection.settings import SelectSettings
from lerobot_sieve.support.conversion import AUTO

DEFAULT_FORMAT = "v3.0"


def select_flags(recipe: SubsetRecipe) -> dict[str, object]:
    """The source, and each setting that differs from its default."""
    flags = source_flags(recipe["source"]) | changed_flags(recipe["settings"], SelectSettings())
    if flags.get("trim") == SelectSettings(method=recipe["settings"]["method"]).trims:
        del flags["trim"]
    if flags.get("keep") == AUTO:
        del flags["keep"]
    written_format = recipe.get("format", DEFAULT_FORMAT)
    if written_format != DEFAULT_FORMAT:
        flags["format"] = written_format
    return flags
