"""Check that a published subset is sound, and that its recipe, run again on its source, keeps the same frames.

python hub_scripts/audit_revision.py me/towels sieve-50
"""

import argparse
import sys
import tempfile
from pathlib import Path

import pyarrow.parquet as pq
from huggingface_hub import snapshot_download

import lerobot_sieve
from lerobot_sieve.dataset.kept_frames import kept_frames
from lerobot_sieve.dataset.recipes import DATASET_RECIPE, SELECTION_TABLE, SubsetRecipe, read_recipe, sources_in
from lerobot_sieve.dataset.reproduce import source_text


def parse_flags() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repo_id")
    parser.add_argument("revision")
    parser.add_argument("--source", action="append", help="A copy of a source that is not on the Hub. One for each.")
    parser.add_argument("--like", help="A copy of the target, if there was one and it is not on the Hub.")
    return parser.parse_args()


def select_again(recipe: SubsetRecipe, local_sources: list[str], local_target: str | None) -> lerobot_sieve.Selection:
    """`select` takes the settings just as the recipe stores them."""
    recorded = sources_in(recipe)
    on_the_hub = [source_text(source) for source in recorded if source["repo_id"]]
    sources = local_sources if len(local_sources) == len(recorded) else local_sources + on_the_hub
    if len(sources) != len(recorded):
        sys.exit("Give one --source for each source that is not on the Hub, in the recipe's order.")
    target = local_target
    if target is None and "like" in recipe:
        if not recipe["like"]["repo_id"]:
            sys.exit("The target is not on the Hub, so give a copy of it as --like.")
        target = source_text(recipe["like"])
    return lerobot_sieve.select(sources, like=target, **recipe["settings"])


def frames_in(folder: Path) -> dict[int, list[list[int]]]:
    """The stretches that a subset holds of each of its episodes, by that episode's row in selection.parquet."""
    rows = pq.read_table(folder / SELECTION_TABLE).to_pylist()
    return {number: kept_frames(row) for number, row in enumerate(rows) if row["kept"]}


def frames_written_by(selection: lerobot_sieve.Selection, format: str) -> dict[int, list[list[int]]]:
    """A cut is final only once it is written, since it is fitted to the keyframes of every camera."""
    with tempfile.TemporaryDirectory() as scratch:
        return frames_in(selection.write(Path(scratch, "subset"), format))


def main() -> None:
    flags = parse_flags()
    print(lerobot_sieve.verify(flags.repo_id, revision=flags.revision))

    folder = Path(snapshot_download(flags.repo_id, repo_type="dataset", revision=flags.revision))
    recipe = read_recipe(folder / DATASET_RECIPE, ("subset", "mix"), "Only a subset can be chosen again.")
    if recipe["kind"] != "subset":
        sys.exit("Only a subset can be chosen again.")

    again = select_again(recipe, flags.source or [], flags.like)
    published = frames_in(folder)
    repeated = frames_written_by(again, recipe["format"])
    is_same_source = again.recipe["source"]["fingerprint"] == recipe["source"]["fingerprint"]
    if not is_same_source or repeated != published:
        differing = sorted(index for index in published | repeated if published.get(index) != repeated.get(index))
        problem = "The recipe does not give this subset."
        sys.exit(f"{problem} Episodes that differ, by their row in selection.parquet: {differing}")
    print("The recipe gives these episodes, and these frames of them.")


if __name__ == "__main__":
    main()
