"""What of a folder is published: a whole dataset, or only a manifest where the human clips may not be."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import cast

from lerobot_sieve.dataset.checksums import CHECKSUMS, store_checksums
from lerobot_sieve.dataset.licences import allows_derived_work, forbids_derived_work
from lerobot_sieve.dataset.recipes import (
    DATASET_RECIPE,
    MANIFEST_FOLDER,
    SELECTION_TABLE,
    MinedRecipe,
    MixRecipe,
    Provenance,
    SubsetRecipe,
    read_recipe,
    sources_in,
)
from lerobot_sieve.dataset.stores.folder import Store
from lerobot_sieve.dataset.verifying.listing import read_listing
from lerobot_sieve.dataset.writing.scores import SCORE_FILE, scores_for_repo
from lerobot_sieve.hub.contents import MANIFEST_RECIPE
from lerobot_sieve.support.errors import SieveError


@dataclass(frozen=True)
class TaskCount:
    """One task's episodes, for the card."""

    task: str
    part: int  # Those that a subset kept, or the human clips of a mix.
    whole: int


@dataclass(frozen=True)
class Parcel:
    """All of a folder that may be published."""

    recipe: SubsetRecipe | MixRecipe | MinedRecipe  # The last is a manifest's.
    version: str | None  # The dataset's format. A manifest has none.
    sources: list[Provenance]  # The robot's, then any human one.
    folder: Path  # The names of the files are relative to it.
    files: dict[str, Path]
    tasks: list[TaskCount]  # The commonest first.

    @property
    def is_public(self) -> bool:
        """A target gives no episodes, but the recipe names it."""
        target = cast(SubsetRecipe, self.recipe).get("like")
        return all(source["is_public"] for source in self.sources) and (target is None or target["is_public"])


def check_licence(licence: str | None) -> None:
    """Refuse to publish anything made from a source under this licence, if it forbids that."""
    if forbids_derived_work(licence):
        raise SieveError(f"The source's licence, {licence}, forbids publishing derived work. Keep this on disk.")


def not_as_written(root: str | Path, problem: str) -> SieveError:
    """The error to raise for a folder that has been changed or damaged."""
    return SieveError(f"{root} is not as it was written: {problem} See `lerobot-sieve verify`.")


def parcel_of(store: Store) -> Parcel:
    """Only files that were written with the dataset go: not the report, and nothing put there since."""
    remedy = "Only a folder made by select or mix can be pushed."
    recipe = read_recipe(store.root / DATASET_RECIPE, ("subset", "mix"), remedy)
    if CHECKSUMS not in store.names:
        raise SieveError(f"{CHECKSUMS} is missing. Write the dataset again.")
    names = [*store.json(CHECKSUMS), CHECKSUMS]
    files = {name: store.path(name) for name in names}
    if recipe["kind"] == "subset":
        return _subset_parcel(store, cast(SubsetRecipe, recipe), files)
    mix_recipe = cast(MixRecipe, recipe)
    if allows_derived_work(mix_recipe["human"]["licence"]):
        return _mix_parcel(store, mix_recipe, files)
    return _manifest_parcel(store, files)


def files_for_repo(parcel: Parcel, repo_id: str, scratch: Path) -> dict[str, Path]:
    """lerobot refuses scores that name another repo, so copies that name this one are sent, with their checksums."""
    files = dict(parcel.files)
    score_names = [name for name in files if SCORE_FILE.fullmatch(name)]
    if not score_names:
        return files
    for name in score_names:
        copy = scratch / Path(name).name
        copy.write_bytes(scores_for_repo(parcel.files[name], repo_id))
        files[name] = copy
    del files[CHECKSUMS]  # It does not list itself.
    new_checksums = scratch / "checksums.json"
    store_checksums(new_checksums, files)
    files[CHECKSUMS] = new_checksums
    return files


def _subset_parcel(store: Store, recipe: SubsetRecipe, files: dict[str, Path]) -> Parcel:
    check_licence(recipe["source"]["licence"])
    rows = store.table(SELECTION_TABLE, ["task", "kept"]).to_pylist()
    wholes = Counter(row["task"] for row in rows)
    parts = Counter(row["task"] for row in rows if row["kept"])
    return Parcel(
        recipe=recipe,
        version=recipe.get("format"),
        sources=sources_in(recipe),
        folder=store.root,
        files=files,
        tasks=_task_counts(parts, wholes),
    )


def _mix_parcel(store: Store, recipe: MixRecipe, files: dict[str, Path]) -> Parcel:
    check_licence(recipe["source"]["licence"])
    return Parcel(
        recipe=recipe,
        version=recipe["format"],
        sources=[recipe["source"], recipe["human"]],
        folder=store.root,
        files=files,
        tasks=_clips_by_task(store),
    )


def _manifest_parcel(store: Store, mix_files: dict[str, Path]) -> Parcel:
    files = {}
    for name, path in mix_files.items():
        if name.startswith(MANIFEST_FOLDER):
            files[name.removeprefix(MANIFEST_FOLDER)] = path
    recipe = read_recipe(files[MANIFEST_RECIPE], ("mined",), "Mix again.")
    return Parcel(
        recipe=recipe,
        version=None,
        sources=[recipe["source"], recipe["human"]],
        folder=store.root / MANIFEST_FOLDER,
        files=files,
        tasks=_clips_by_task(store),
    )


def _clips_by_task(mix: Store) -> list[TaskCount]:
    try:
        episodes = read_listing(mix).episodes
    except SieveError as error:
        raise not_as_written(mix.root, str(error)) from error
    wholes = Counter(episode.tasks[0] for episode in episodes)
    parts = Counter(episode.tasks[0] for episode in episodes if episode.is_human_clip)
    return _task_counts(parts, wholes)


def _task_counts(parts: Counter[str], wholes: Counter[str]) -> list[TaskCount]:
    return [TaskCount(task=task, part=parts[task], whole=whole) for task, whole in wholes.most_common()]
