"""The first step of `index`: remove from a pool the episodes that are gone from its corpus, or have changed."""

from dataclasses import dataclass
from pathlib import Path

from lerobot_sieve.dataset.recipes import PoolRecipe, read_recipe
from lerobot_sieve.hands.recordings import Corpus
from lerobot_sieve.mining.pool.changes import compare_content, filmed_stamps, survey
from lerobot_sieve.mining.pool.files import read_location, read_pool
from lerobot_sieve.mining.pool.listing import batch_files, revise_listing
from lerobot_sieve.support.errors import SieveError


@dataclass(frozen=True, kw_only=True)
class StartingPoint:
    """A pool once its stale episodes are removed, and before any are added."""

    recipe: PoolRecipe | None  # None if the pool is new.
    stamps: dict[str, str]  # Of every episode in the corpus that has a video.
    kept: set[str]
    stale: set[str]


def remove_stale(folder: Path, corpus: Corpus) -> StartingPoint:
    """A mistyped --root must not empty a pool. So data from another place has to be the pool's corpus.

    It must be a whole copy if the original is still there, and otherwise at least a part of it.
    """
    is_mined_folder = (folder / "matches.parquet").exists()  # Its recipe will be refused below.
    if not batch_files(folder) and not is_mined_folder:
        return StartingPoint(recipe=None, stamps=filmed_stamps(corpus), kept=set(), stale=set())
    recipe = read_recipe(folder / "recipe.json", ("pool",), "Choose a new --output_dir.")
    pool = read_pool(folder)
    original = _other_place(folder, recipe, corpus)
    must_be_whole = original is not None and original.exists()

    surveyed = survey(pool, corpus)
    if must_be_whole and surveyed.gone:  # This much is known before any file is read.
        raise _not_a_copy(folder, original)
    comparison = compare_content(pool, corpus, surveyed.in_doubt, surveyed.stamps)
    stale = {*surveyed.gone, *comparison.changed}
    kept = pool.positions.keys() - stale
    if must_be_whole and stale:
        raise _not_a_copy(folder, original)
    if original is not None and stale and not kept:
        raise _not_a_copy(folder, original)

    revise_listing(folder, stale, comparison.same)
    return StartingPoint(recipe=recipe, stamps=surveyed.stamps, kept=kept, stale=stale)


def _other_place(folder: Path, recipe: PoolRecipe, corpus: Corpus) -> Path | None:
    """Where the pool's corpus was when it was last indexed, unless this corpus is in that folder or that repo."""
    repo_id = recipe["source"]["repo_id"]
    if repo_id is not None and repo_id == corpus.provenance()["repo_id"]:
        return None
    location = read_location(folder)
    if location in corpus.folders:
        return None
    return location


def _not_a_copy(folder: Path, original: Path | None) -> SieveError:
    return SieveError(
        f"{folder} indexes {original}, and this is not a copy of it. "
        "A pool holds one corpus: index a folder that has both, into a new one."
    )
