"""The commands on a card: those that make the dataset again, and the flags that load it."""

from typing import cast

from lerobot_sieve.dataset.recipes import MANIFEST_FOLDER, MinedRecipe, MixRecipe, SubsetRecipe, read_recipe
from lerobot_sieve.dataset.reproduce import changed_flags, source_flags
from lerobot_sieve.hub.contents import MANIFEST_RECIPE
from lerobot_sieve.hub.parcels import Parcel
from lerobot_sieve.hub.targets import Target
from lerobot_sieve.mining.settings import MineSettings
from lerobot_sieve.mixing.settings import values_in
from lerobot_sieve.selection.reproduce import select_flags
from lerobot_sieve.support.text import shell_command


def pinned_flags(target: Target, commit: str) -> dict[str, object]:
    """The `--dataset.*` flags that load what was published.

    lerobot ignores the revision if it finds any copy of the repo, so the root is one that only this commit fills.
    """
    folder_name = target.repo_id.replace("/", "--")
    return {"repo_id": target.repo_id, "revision": commit, "root": f"datasets/{folder_name}-{commit[:12]}"}


def reproducing_commands(parcel: Parcel, target: Target, commit: str) -> list[str]:
    """To be run in order. `commit` holds the parcel."""
    kind = parcel.recipe["kind"]
    if kind == "subset":
        return [_select_command(cast(SubsetRecipe, parcel.recipe))]
    if kind == "mined":
        return [_rebuilding_command(cast(MinedRecipe, parcel.recipe), f"{target.repo_id}@{commit}")]
    mined = read_recipe(parcel.files[MANIFEST_FOLDER + MANIFEST_RECIPE], ("mined",), "Mix again.")
    return _mixing_commands(cast(MixRecipe, parcel.recipe), mined)


def _select_command(recipe: SubsetRecipe) -> str:
    return shell_command("lerobot-sieve select", {**select_flags(recipe), "new_root": "subset"})


def _rebuilding_command(recipe: MinedRecipe, manifest: str) -> str:
    """Mixes a published manifest with the reader's own copy of the human data."""
    flags = source_flags(recipe["source"])
    flags["mined"] = manifest
    if not recipe["human"]["repo_id"]:
        flags["human_root"] = recipe["human"]["name"]
    flags["format"] = recipe["mix"]["format"]
    flags["new_root"] = "mix"
    return shell_command("lerobot-sieve mix", flags)


def _mixing_commands(recipe: MixRecipe, mined: MinedRecipe) -> list[str]:
    robot = source_flags(recipe["source"])
    human = source_flags(recipe["human"])
    mining = changed_flags(mined["settings"], MineSettings())
    mixing = values_in(recipe["settings"])

    index_flags = {**human, "licence": recipe["human"]["licence"], "output_dir": "pool"}
    mine_flags = {**robot, **mining, "pool": "pool", "output_dir": "mined"}
    mix_flags = {**robot, **mixing, "format": recipe["format"], "mined": "mined", "new_root": "mix"}
    return [
        shell_command("lerobot-sieve index", index_flags),
        shell_command("lerobot-sieve mine", mine_flags),
        shell_command("lerobot-sieve mix", mix_flags),
    ]
