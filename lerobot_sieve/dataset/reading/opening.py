"""Turn whatever the user named into a Dataset."""

import os
import re
from pathlib import Path
from typing import Any

from lerobot_sieve.dataset.episodes import Dataset
from lerobot_sieve.dataset.reading.lerobot import open_lerobot
from lerobot_sieve.dataset.stores.folder import Origin, Store
from lerobot_sieve.support.cache import hugging_face_home
from lerobot_sieve.support.errors import SieveError
from lerobot_sieve.support.progress import say

# A path, a Hub id, a LeRobotDataset or a datasets.Dataset. Naming the last two would mean importing them.
Source = Any
HUB_ID = re.compile(r"[\w][\w.-]*/[\w.-]+")


class HubId(str):
    """A repo id that is not to be taken for a folder of the same name."""


def lerobot_home() -> Path:
    return Path(os.environ.get("HF_LEROBOT_HOME", hugging_face_home() / "lerobot")).expanduser()


def open_store(source: str | Path, revision: str | None = None) -> Store:
    """Text is a Hub id only if it has the form of one and no folder has that name."""
    folder = Path(source).expanduser()
    looks_like_hub_id = isinstance(source, str) and HUB_ID.fullmatch(source) and not folder.exists()
    if isinstance(source, HubId) or looks_like_hub_id:
        return _open_repo(str(source), revision)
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
