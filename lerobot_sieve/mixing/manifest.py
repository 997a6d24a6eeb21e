"""A manifest is what `mine` wrote, or the copy of that which a mix keeps and publishes."""

import shutil
from dataclasses import dataclass
from pathlib import Path

import pyarrow.parquet as pq

from lerobot_sieve.dataset.reading.opening import HubId, open_store
from lerobot_sieve.dataset.recipes import MinedRecipe, MixChoices, Provenance, read_recipe, write_recipe
from lerobot_sieve.dataset.stores.folder import Store
from lerobot_sieve.mining.geometry import ROBOT_PRESET, ROBOT_URDF
from lerobot_sieve.mining.human_data import HumanData
from lerobot_sieve.mining.pool.files import read_location


@dataclass(frozen=True, kw_only=True)
class Manifest:
    store: Store
    recipe: MinedRecipe

    def human_data(self, human_root: Path | None) -> HumanData:
        indexed_at = None
        if not self.store.is_remote:  # A manifest from the Hub has no say in which local folder is read.
            indexed_at = read_location(self.store.root)
        provenance = self.recipe["human"]
        return HumanData(
            provenance=provenance, camera=provenance["camera"], human_root=human_root, indexed_at=indexed_at
        )

    def write_copy(self, folder: Path, human: Provenance, choices: MixChoices) -> None:
        """References, scores and weights, with nothing of the human data itself. This can always be published."""
        recipe = self.recipe.copy()
        recipe["human"] = human
        recipe["mix"] = choices
        write_recipe(folder / "recipe.json", recipe)
        for name in {"windows.parquet", "matches.parquet"} & self.store.names:
            columns = [column for column in self.store.schema(name).names if column != "instruction"]
            pq.write_table(self.store.table(name, columns), folder / name)
        for name in {ROBOT_PRESET, ROBOT_URDF} & self.store.names:
            shutil.copyfile(self.store.path(name), folder / name)


def open_manifest(mined: str | Path) -> Manifest:
    """`mined` is a folder, or OWNER/NAME[@REVISION]."""
    store = _open_store(mined)
    store.fetch(store.names)
    remedy = "--mined must be a folder made by `lerobot-sieve mine`."
    return Manifest(store=store, recipe=read_recipe(store.root / "recipe.json", ("mined",), remedy))


def _open_store(mined: str | Path) -> Store:
    if isinstance(mined, str) and not Path(mined).exists():
        repo_id, _, revision = mined.partition("@")
        if revision:
            return open_store(HubId(repo_id), revision)
    return open_store(mined)
