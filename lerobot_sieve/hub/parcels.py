"""What of a folder is published: a whole dataset, or only a manifest where the human clips may not be."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from lerobot_sieve.dataset.checksums import CHECKSUMS, store_checksums
from lerobot_sieve.dataset.licences import allows_derived_work
from lerobot_sieve.dataset.recipes import DATASET_RECIPE, MANIFEST_FOLDER, SELECTION_TABLE, Recipe, read_recipe
from lerobot_sieve.dataset.stores.folder import Store
from lerobot_sieve.dataset.verifying.listing import read_listing
from lerobot_sieve.dataset.writing.scores import SCORE_FILE, scores_for_repo
from lerobot_sieve.hub.targets import check_licence
from lerobot_sieve.support.errors import SieveError

TaskCounts = list[tuple[str, int, int]]  # A task, a part, and the whole.


@dataclass(frozen=True)
class Parcel:
    recipe: Recipe  # Its kind is subset, mix, or mined for a manifest.
    folder: Path  # The names of the files are relative to it.
    files: dict[str, Path]
    tasks: TaskCounts

    @property
    def sources(self) -> list[Recipe]:
        return [self.recipe[key] for key in ("source", "human") if key in self.recipe]


def parcel_of(store: Store) -> Parcel:
    """Only files that were written with the dataset go: not the report, and nothing put there since."""
    recipe = read_recipe(
        store.root / DATASET_RECIPE, ("subset", "mix"), "Only a folder made by select or mix can be pushed."
    )
    if CHECKSUMS not in store.names:
        raise SieveError(f"{CHECKSUMS} is missing. Write the dataset again.")
    files = {name: store.path(name) for name in (*store.json(CHECKSUMS), CHECKSUMS)}
    if recipe["kind"] == "subset":
        check_licence(recipe["source"]["licence"])
        rows = store.table(SELECTION_TABLE, ["task", "kept"]).to_pylist()
        return Parcel(recipe, store.root, files, _counted([(row["task"], row["kept"]) for row in rows]))
    tasks = _counted(
        [(episode["tasks"][0], bool(episode.get("sieve.source"))) for episode in read_listing(store).episodes]
    )
    if allows_derived_work(recipe["human"]["licence"]):
        check_licence(recipe["source"]["licence"])
        return Parcel(recipe, store.root, files, tasks)
    manifest = {
        name.removeprefix(MANIFEST_FOLDER): path for name, path in files.items() if name.startswith(MANIFEST_FOLDER)
    }
    mining = read_recipe(manifest["recipe.json"], ("mined",), "Mix again.")
    return Parcel(mining, store.root / MANIFEST_FOLDER, manifest, tasks)


def files_for_repo(parcel: Parcel, repo_id: str, scratch: Path) -> dict[str, Path]:
    """lerobot refuses scores that name another repo, so copies that name this one are sent, with their checksums."""
    files = dict(parcel.files)
    score_names = list(filter(SCORE_FILE.fullmatch, files))
    if not score_names:
        return files
    for name in score_names:
        files[name] = scratch / Path(name).name
        files[name].write_bytes(scores_for_repo(parcel.files[name], repo_id))
    del files[CHECKSUMS]
    store_checksums(scratch / "checksums.json", files)
    return files | {CHECKSUMS: scratch / "checksums.json"}


def _counted(episodes: list[tuple[str, bool]]) -> TaskCounts:
    parts = Counter(task for task, is_part in episodes if is_part)
    return [(task, parts[task], whole) for task, whole in Counter(task for task, _ in episodes).most_common()]
