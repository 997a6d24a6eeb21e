"""Name the sources, and apply --rename_map. As in lerobot-train, each key that a source has gets its new name."""

from collections import Counter
from collections.abc import Mapping

from lerobot_sieve.dataset.columns import STANDARD_COLUMNS
from lerobot_sieve.dataset.episodes import Dataset
from lerobot_sieve.dataset.stores.folder import check_name
from lerobot_sieve.support.errors import SieveError, unknown_name


def new_keys_of(name: str, dataset: Dataset, rename_map: Mapping[str, str]) -> dict[str, str]:
    """By its own key, for the source of this name. An entry for "SOURCE:KEY" overrides one for "KEY"."""
    keys = _keys_of(dataset)
    new_keys = {key: rename_map.get(f"{name}:{key}", rename_map.get(key, key)) for key in keys}
    for new_key, count in Counter([*new_keys.values(), *STANDARD_COLUMNS]).items():
        if count > 1:
            raise SieveError(
                f"--rename_map would give {name} two columns called {new_key}. "
                "To rename a key in one source alone, give it as SOURCE:KEY."
            )
    return {key: check_name(new_key) for key, new_key in new_keys.items() if new_key != key}


def by_distinct_names(datasets: list[Dataset]) -> dict[str, Dataset]:
    """Two folders can have one name, and a recipe may hold no more of their paths. So the second is NAME-2."""
    given_names = {dataset.store.origin.name for dataset in datasets}
    by_name: dict[str, Dataset] = {}
    for dataset in datasets:
        given = name = dataset.store.origin.name
        number = 1
        while name in by_name or (name != given and name in given_names):
            number += 1
            name = f"{given}-{number}"
        by_name[name] = dataset
    return by_name


def refuse_unused_entries(datasets: list[Dataset], rename_map: Mapping[str, str] | None) -> None:
    """A misspelt key would otherwise cost a camera."""
    if not rename_map:
        return
    keys = {name: _keys_of(dataset) for name, dataset in by_distinct_names(datasets).items()}
    plain = dict.fromkeys(key for of_source in keys.values() for key in of_source)
    qualified = {f"{name}:{key}" for name, of_source in keys.items() for key in of_source}
    for entry in rename_map:
        if entry not in plain and entry not in qualified:
            raise unknown_name("key in --rename_map", entry, plain)


def _keys_of(dataset: Dataset) -> list[str]:
    """A datasets.Dataset declares no features until its rows have been read."""
    keys = list(dataset.features) or dataset.store.schema(dataset.episodes[0].data_file).names
    return [key for key in keys if key not in STANDARD_COLUMNS]
