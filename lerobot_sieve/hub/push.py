"""`push`: publish a subset or a mix."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

from lerobot_sieve.dataset.licences import CARD
from lerobot_sieve.dataset.reading.opening import open_store
from lerobot_sieve.dataset.stores.hub_files import LocalFile
from lerobot_sieve.dataset.verifying.verify import static_problems
from lerobot_sieve.hub.card import FIGURE, Card, figure
from lerobot_sieve.hub.contents import Contents
from lerobot_sieve.hub.parcels import Parcel, files_for_repo, not_as_written, parcel_of
from lerobot_sieve.hub.settings import PushSettings
from lerobot_sieve.hub.targets import Target, check_target
from lerobot_sieve.hub.upload import Upload
from lerobot_sieve.support.errors import suggesting_keywords

STAND_IN_COMMIT = "0" * 40  # Only to estimate the size of the card. A real id has 40 or 64 digits.


@dataclass(frozen=True)
class Pushed:
    """What `push` published, or after a dry run what it would.

    Attributes:
        target: Where it went: `target.repo_id`, `target.branch` and `target.is_private`.
        commit: The commit that holds it, to pass to a trainer as the revision. None after a dry run.
        sizes: The size in bytes of each published file, by its name in the repo. That of the card is an estimate.
        version: The dataset's format, "v3.0" or "v2.1". None if only a mix's manifest may be published.
        is_mix: Whether the folder was made by `mix` rather than by `select`.
        chunk_size: How many steps each human clip of a mix holds at least. None for anything else.
    """

    target: Target
    commit: str | None
    sizes: dict[str, int]
    version: str | None
    is_mix: bool
    chunk_size: int | None = None


@suggesting_keywords
def push(
    root: str | Path,
    new_repo_id: str,
    *,
    new_revision: str | None = None,
    private: bool | None = None,
    overwrite: bool = False,
    dry_run: bool = False,
) -> Pushed:
    """Publish a subset or a mix on the Hugging Face Hub, with a card. Call it again to resume.

    Of a mix whose human data is not known to allow derived work, only the manifest is published.

    Args:
        root: A folder made by `select` or `mix`.
        new_repo_id: The repo to publish to, such as "me/towels-50". It is created if need be.
        new_revision: Publish as this branch of an existing repo, and leave main and the version tag alone.
        private: Whether a new repo is private. Unset, it is unless every source is public. Data that is not public
            goes into a public repo only with False.
        overwrite: Replace what the repo or branch holds.
        dry_run: Check the folder and list what would be sent, without asking the Hub anything.

    Returns:
        Where it was published, at which commit, and which files.

    Raises:
        SieveError: The folder has changed since it was written, its licence forbids publishing it, the token may not
            write there, the repo holds other files, or the Hub cannot be reached.
    """
    settings = PushSettings(
        new_repo_id=new_repo_id, new_revision=new_revision, private=private, overwrite=overwrite, dry_run=dry_run
    )
    store = open_store(Path(root))
    parcel = parcel_of(store)
    target = check_target(settings, parcel.version, parcel.is_public, may_be_complete=True)
    problems = static_problems(store)
    if problems:
        raise not_as_written(root, problems[0])

    card = Card(parcel, target)
    commit = None
    with tempfile.TemporaryDirectory() as scratch:
        contents = _contents(parcel, target, Path(scratch))
        sizes = contents.sizes()
        sizes[CARD] = len(card.text(STAND_IN_COMMIT).encode())
        if not settings.dry_run:
            commit = Upload(target, contents, parcel.version, card).run()
    is_mix = parcel.recipe["kind"] != "subset"
    chunk_size = parcel.recipe["settings"].get("chunk_size")
    return Pushed(
        target=target, commit=commit, sizes=sizes, version=parcel.version, is_mix=is_mix, chunk_size=chunk_size
    )


def _contents(parcel: Parcel, target: Target, scratch: Path) -> Contents:
    """Files that exist only in the repo are written in `scratch`."""
    paths = files_for_repo(parcel, target.repo_id, scratch)
    paths[FIGURE] = scratch / FIGURE
    paths[FIGURE].write_text(figure(parcel), encoding="utf-8")
    return Contents(parcel.folder, {name: LocalFile(path) for name, path in paths.items()})
