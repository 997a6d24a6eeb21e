"""Check a dataset of ours against what it says of itself in meta/sieve."""

from collections.abc import Iterator

from lerobot_sieve.dataset.checksums import CHECKSUMS, checksum
from lerobot_sieve.dataset.recipes import DATASET_RECIPE, SELECTION_TABLE, read_recipe
from lerobot_sieve.dataset.verifying.listing import Listing
from lerobot_sieve.support.threads import thread_map


def record_problems(listing: Listing) -> Iterator[str]:
    store = listing.store
    if DATASET_RECIPE in store.names:
        read_recipe(store.path(DATASET_RECIPE), ("subset", "mix"), "Write the dataset again.")
    if SELECTION_TABLE in store.names:
        kept = [
            row for row in store.table(SELECTION_TABLE, ["kept", "episode_index", "length"]).to_pylist() if row["kept"]
        ]
        if [(row["episode_index"], row["length"]) for row in kept] != [
            (e["episode_index"], e["length"]) for e in listing.episodes
        ]:
            yield f"{SELECTION_TABLE} does not list the episodes that the dataset holds."
    if CHECKSUMS in store.names:
        written = store.json(CHECKSUMS)
        found = thread_map(lambda name: checksum(store.path(name)) if name in store.names else None, written)
        for (name, expected), actual in zip(written.items(), found, strict=True):
            if actual != expected:
                yield f"{name} has {'changed' if actual else 'gone'} since it was written."
