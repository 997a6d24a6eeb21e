"""Check a dataset of ours against what it says of itself in meta/sieve."""

from collections.abc import Iterator
from functools import partial

from lerobot_sieve.dataset.checksums import CHECKSUMS, checksum
from lerobot_sieve.dataset.kept_frames import kept_length
from lerobot_sieve.dataset.recipes import DATASET_RECIPE, SELECTION_TABLE, read_recipe
from lerobot_sieve.dataset.stores.folder import Store
from lerobot_sieve.dataset.verifying.listing import Listing
from lerobot_sieve.support.threads import thread_map


def own_file_problems(listing: Listing) -> Iterator[str]:
    """Raises SieveError for a recipe that cannot be read."""
    store = listing.store
    if DATASET_RECIPE in store.names:
        read_recipe(store.path(DATASET_RECIPE), ("subset", "mix"), "Write the dataset again.")
    if SELECTION_TABLE in store.names:
        yield from _selection_problems(listing)
    if CHECKSUMS in store.names:
        yield from _checksum_problems(store)


def _selection_problems(listing: Listing) -> Iterator[str]:
    rows = listing.store.table(SELECTION_TABLE, ["kept", "episode_index", "length", "kept_frames"]).to_pylist()
    kept = [(row["episode_index"], kept_length(row)) for row in rows if row["kept"]]
    held = [(episode.index, episode.length) for episode in listing.episodes]
    if kept != held:
        yield f"{SELECTION_TABLE} does not list the episodes that the dataset holds."


def _checksum_problems(store: Store) -> Iterator[str]:
    written = store.json(CHECKSUMS)
    checksums = thread_map(partial(_checksum_if_present, store), written)
    for name, found in zip(written, checksums, strict=True):
        if found is None:
            yield f"{name} has gone since it was written."
        elif found != written[name]:
            yield f"{name} has changed since it was written."


def _checksum_if_present(store: Store, name: str) -> str | None:
    if name not in store.names:
        return None
    return checksum(store.path(name))
