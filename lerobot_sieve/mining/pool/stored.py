"""Open a pool's folder for mining."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from lerobot_sieve.dataset.recipes import PoolRecipe, read_recipe
from lerobot_sieve.mining.pool.files import read_location, read_pool
from lerobot_sieve.mining.pool.pool import Pool
from lerobot_sieve.mining.pool.pose_index import PoseIndex
from lerobot_sieve.mining.pool.pose_index_files import stored_pose_index
from lerobot_sieve.support.errors import SieveError


@dataclass(frozen=True, kw_only=True)
class StoredPool:
    """A pool as `index` left it, whatever has since become of its corpus."""

    folder: Path
    recipe: PoolRecipe
    pool: Pool
    human_folder: Path | None  # Where its corpus was then.

    @property
    def folders(self) -> list[Path]:
        """What a result must not be written into."""
        if self.human_folder is None:
            return [self.folder]
        return [self.folder, self.human_folder]

    def pose_index(self, fingers: np.ndarray) -> PoseIndex:
        return stored_pose_index(self.folder, self.pool, fingers)


def open_pool(folder: Path) -> StoredPool:
    recipe = read_recipe(folder / "recipe.json", ("pool",), "--pool must be a folder made by `lerobot-sieve index`.")
    pool = read_pool(folder)
    if not pool.positions:
        raise SieveError(f"Every episode of {folder} has been removed. Run `lerobot-sieve index` again.")
    return StoredPool(folder=folder, recipe=recipe, pool=pool, human_folder=read_location(folder))
