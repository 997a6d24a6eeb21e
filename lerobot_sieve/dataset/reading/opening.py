"""Turn whatever the user named into a Dataset."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from lerobot_sieve.dataset.episodes import Dataset
from lerobot_sieve.dataset.reading.lerobot import open_lerobot
from lerobot_sieve.dataset.stores.folder import Origin, Store
from lerobot_sieve.support.cache import hugging_face_home
from lerobot_sieve.support.errors import SieveError
from lerobot_sieve.support.progress import about, say
from lerobot_sieve.support.threads import thread_map

# A path, a Hub id, a LeRobotDataset or a datasets.Dataset. Naming the last two would mean importing them.
Source = Any
HUB_ID = re.compile(r"[\w][\w.-]*/[\w.-]+")
PARALLEL_LISTINGS = 8  # As many as the Hub's client downloads at once.


class HubId(str):
    """A repo id that is not to be taken for a folder of the same name."""


def lerobot_home() -> Path:
    return Path(os.environ.get("HF_LEROBOT_HOME", hugging_face_home() / "lerobot")).expanduser()


def open_store(source: str | Path, revision: str | None = None) -> Store:
    if _is_hub_id(source):
        return _open_repo(str(source), revision)
    folder = Path(source).expanduser()
    if not folder.is_dir():
        raise SieveError(f"{folder} is not a folder. Check the path, or use --repo_id for the Hub.")
    if revision is not None:
        raise SieveError("--revision applies to a dataset on the Hub. Leave it out with a folder.")
    return Store(folder)


def open_dataset(
    source: Source, revision: str | None = None, episode_column: str | None = None, fps: float | None = None
) -> Dataset:
    if isinstance(source, str | Path):
        return open_lerobot(open_store(source, revision))
    is_lerobot_dataset = hasattr(source, "meta") and hasattr(source, "root")
    if is_lerobot_dataset:
        dataset = open_lerobot(Store(Path(source.root), Origin(str(source.repo_id))))
        return dataset if source.episodes is None else dataset.only(map(int, source.episodes))
    is_hugging_face = hasattr(source, "select_columns") and hasattr(source, "num_rows")
    if is_hugging_face and not isinstance(source, dict):  # A DatasetDict has several splits.
        from lerobot_sieve.dataset.reading.hugging_face import open_hugging_face

        return open_hugging_face(source, episode_column, fps)
    kinds = "a folder, a Hub id, a LeRobotDataset or one split of a datasets.Dataset"
    raise SieveError(f"Cannot read a {type(source).__name__}. Pass {kinds}.")


def open_datasets(
    sources: Source | Sequence[Source],
    revision: str | None = None,
    episode_column: str | None = None,
    fps: float | None = None,
) -> list[Dataset]:
    """One source, or a list of them. A Hub id may end in @REVISION, and `revision` is for those that do not.

    Those on the Hub come after the others. --root and --repo_id have no order between them, and must give the same.
    """
    listed = list(sources) if isinstance(sources, list | tuple) else [sources]
    if not listed:
        raise SieveError("The list of sources is empty.")
    has_hub_id = any(_is_hub_id(_with_revision(source, None)[0]) for source in listed)

    def opened(given: Source) -> Dataset:
        source, own_revision = _with_revision(given, revision)
        if has_hub_id and not _is_hub_id(source):
            own_revision = None
        with about(str(source) if len(listed) > 1 and isinstance(source, str | Path) else None):
            return open_dataset(source, own_revision, episode_column, fps)

    # Only waiting for the Hub gains from threads.
    datasets = thread_map(opened, listed, PARALLEL_LISTINGS) if has_hub_id and len(listed) > 1 else map(opened, listed)
    return sorted(datasets, key=lambda dataset: dataset.store.is_remote)


def _with_revision(source: Source, revision: str | None) -> tuple[Source, str | None]:
    if isinstance(source, HubId) or (isinstance(source, str) and not os.path.exists(source)):
        repo_id, _, own_revision = source.partition("@")
        if own_revision and HUB_ID.fullmatch(repo_id):
            return HubId(repo_id), own_revision
    return source, revision


def _is_hub_id(source: Source) -> bool:
    """Text is a Hub id only if it has the form of one and no folder has that name."""
    if isinstance(source, HubId):
        return True
    return isinstance(source, str) and HUB_ID.fullmatch(source) is not None and not os.path.exists(source)


def _open_repo(repo_id: str, revision: str | None) -> Store:
    """What lerobot would read: a recording under its home folder, or else the Hub."""
    recorded = lerobot_home() / repo_id
    if revision is None and (recorded / "meta/info.json").is_file():
        # The Hub client leaves this folder in a mirror, which may be partial or of any revision.
        if not (recorded / ".cache/huggingface/download").exists():
            say(f"Reading {recorded}, as lerobot would. Pass --revision to read the Hub instead.")
            return Store(recorded, Origin(repo_id))
        say(
            f"{recorded} is a download, so the Hub's version is read, as lerobot would. Pass --root to read the folder."
        )
    from lerobot_sieve.dataset.stores.hub import HubStore

    return HubStore(repo_id, revision, lerobot_home())
