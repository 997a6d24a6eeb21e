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
from lerobot_sieve.dataset.recipes import DATASET_RECIPE, SELECTION_TABLE, SubsetRecipe, read_recipe


def parse_flags() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repo_id")
    parser.add_argument("revision")
    parser.add_argument("--source", help="A copy of the source, if it is not on the Hub.")
    return parser.parse_args()


def select_again(recipe: SubsetRecipe, local_source: str | None) -> lerobot_sieve.Selection:
    """`select` takes the settings just as the recipe stores them."""
    if local_source:
        return lerobot_sieve.select(local_source, **recipe["settings"])
    source = recipe["source"]
    return lerobot_sieve.select(source["repo_id"], revision=source["commit"], **recipe["settings"])


def frames_in(folder: Path) -> dict[int, list[list[int]]]:
    """The stretches that a subset holds of each of its episodes, by that episode's number in the source."""
    rows = pq.read_table(folder / SELECTION_TABLE).to_pylist()
    return {row["source_episode_index"]: kept_frames(row) for row in rows if row["kept"]}


def frames_written_by(selection: lerobot_sieve.Selection, format: str) -> dict[int, list[list[int]]]:
    """A cut is final only once it is written, since it is fitted to the keyframes of every camera."""
    with tempfile.TemporaryDirectory() as scratch:
        return frames_in(selection.write(Path(scratch, "subset"), format))


def main() -> None:
    flags = parse_flags()
    print(lerobot_sieve.verify(flags.repo_id, revision=flags.revision))

    folder = Path(snapshot_download(flags.repo_id, repo_type="dataset", revision=flags.revision))
    recipe = read_recipe(folder / DATASET_RECIPE, ("subset", "mix"), "Only a subset can be chosen again.")
    has_source = flags.source or recipe["source"]["repo_id"]
    if recipe["kind"] != "subset" or not has_source:
        sys.exit("Only a subset can be chosen again, and one of a local dataset needs --source.")

    again = select_again(recipe, flags.source)
    published = frames_in(folder)
    repeated = frames_written_by(again, recipe["format"])
    is_same_source = again.recipe["source"]["fingerprint"] == recipe["source"]["fingerprint"]
    if not is_same_source or repeated != published:
        differing = sorted(index for index in published | repeated if published.get(index) != repeated.get(index))
        sys.exit(f"The recipe does not give this subset. Episodes that differ: {differing}")
    print("The recipe gives these episodes, and these frames of them.")


if __name__ == "__main__":
    main()
