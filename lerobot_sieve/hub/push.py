"""`push`: publish a subset or a mix."""

import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lerobot_sieve.dataset.reading.opening import open_store
from lerobot_sieve.dataset.stores.hub_files import LocalFile
from lerobot_sieve.dataset.verifying.verify import static_problems
from lerobot_sieve.hub.card import FIGURE, Card, figure
from lerobot_sieve.hub.filling import CARD, Contents
from lerobot_sieve.hub.parcels import files_for_repo, parcel_of
from lerobot_sieve.hub.settings import PushSettings
from lerobot_sieve.hub.targets import Target, check_target
from lerobot_sieve.hub.upload import Upload
from lerobot_sieve.support.errors import SieveError

STAND_IN_COMMIT = "0" * 40  # Only to estimate the size of the card. A real id has 40 or 64 digits.


@dataclass(frozen=True)
class Pushed:
    target: Target
    commit: str | None  # None after a dry run.
    sizes: dict[str, int]
    version: str | None  # None if only the manifest may be published.
    is_mix: bool


def push(root: str | Path, new_repo_id: str, **settings: Any) -> Pushed:
    """Publish a folder made by `select` or `mix`. `settings` are the other fields of PushSettings."""
    chosen = PushSettings(new_repo_id=new_repo_id, **settings)
    store = open_store(Path(root))
    parcel = parcel_of(store)
    version = parcel.recipe.get("format")
    sources_are_public = all(source["is_public"] for source in parcel.sources)
    target = check_target(chosen, version, sources_are_public, may_be_complete=True)
    if problems := static_problems(store):
        raise SieveError(f"{root} is not as it was written: {problems[0]} See `lerobot-sieve verify`.")
    card = Card(parcel, target)
    commit = None
    with tempfile.TemporaryDirectory() as scratch:
        files = files_for_repo(parcel, target.repo_id, Path(scratch)) | {FIGURE: Path(scratch, FIGURE)}
        files[FIGURE].write_text(figure(parcel), encoding="utf-8")
        sizes = {name: path.stat().st_size for name, path in sorted(files.items())}
        sizes[CARD] = len(card.text(STAND_IN_COMMIT).encode())
        if not chosen.dry_run:
            contents = Contents(parcel.folder, {name: LocalFile(path) for name, path in files.items()})
            commit = Upload(target, contents, version, card).run()
    return Pushed(target, commit, sizes, version, parcel.recipe["kind"] != "subset")
