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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repo_id")
    parser.add_argument("revision")
    parser.add_argument("--source", help="A copy of the source, if it is not on the Hub.")
    flags = parser.parse_args()
    print(lerobot_sieve.verify(flags.repo_id, revision=flags.revision))
    records = Path(snapshot_download(flags.repo_id, repo_type="dataset", revision=flags.revision), "meta/sieve")
    recipe = json.loads((records / "recipe.json").read_bytes())
    source, settings = recipe["source"], recipe["settings"]
    if recipe["kind"] != "subset" or not (flags.source or source["repo_id"]):
        sys.exit("Only a subset can be chosen again, and one of a local dataset needs --source.")
    settings["encoder"] = lerobot_sieve.EncoderSettings(**settings["encoder"])
    settings["paper"] = lerobot_sieve.PaperSettings(**settings["paper"])
    again = lerobot_sieve.select(
        flags.source or source["repo_id"], revision=None if flags.source else source["commit"], **settings
    )
    published = [
        row["source_episode_index"] for row in pq.read_table(records / "selection.parquet").to_pylist() if row["kept"]
    ]
    if again.recipe["source"]["fingerprint"] != source["fingerprint"] or again.episodes != published:
        sys.exit(
            "The recipe does not give this subset. "
            f"Episodes that differ: {sorted(set(published) ^ set(again.episodes))}"
        )
    print("The recipe gives these episodes.")


if __name__ == "__main__":
    main()
