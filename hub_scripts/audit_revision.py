"""Check that a published subset is sound, and that its recipe, run again on its source, chooses the same episodes.

python hub_scripts/audit_revision.py me/towels sieve-50
"""

import argparse
import json
import sys
from pathlib import Path

import pyarrow.parquet as pq
from huggingface_hub import snapshot_download

import lerobot_sieve
from lerobot_sieve.dataset.recipes import SubsetRecipe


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


def published_episodes(folder: Path) -> list[int]:
    """By their numbers in the source."""
    rows = pq.read_table(folder / "meta/sieve/selection.parquet").to_pylist()
    return [row["source_episode_index"] for row in rows if row["kept"]]


def main() -> None:
    flags = parse_flags()
    print(lerobot_sieve.verify(flags.repo_id, revision=flags.revision))

    folder = Path(snapshot_download(flags.repo_id, repo_type="dataset", revision=flags.revision))
    recipe = json.loads((folder / "meta/sieve/recipe.json").read_bytes())
    has_source = flags.source or recipe["source"]["repo_id"]
    if recipe["kind"] != "subset" or not has_source:
        sys.exit("Only a subset can be chosen again, and one of a local dataset needs --source.")

    again = select_again(recipe, flags.source)
    published = published_episodes(folder)
    is_same_source = again.recipe["source"]["fingerprint"] == recipe["source"]["fingerprint"]
    if not is_same_source or again.episodes != published:
        differing = sorted(set(published) ^ set(again.episodes))
        sys.exit(f"The recipe does not give this subset. Episodes that differ: {differing}")
    print("The recipe gives these episodes.")


if __name__ == "__main__":
    main()
