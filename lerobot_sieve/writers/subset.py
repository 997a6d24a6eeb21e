"""Write some of a dataset's episodes as a dataset of their own."""

import re
from pathlib import Path
from typing import Any

import numpy as np

from lerobot_sieve.sources.dataset import Dataset
from lerobot_sieve.sources.side_files import carried_files
from lerobot_sieve.writers.blueprint import Blueprint
from lerobot_sieve.writers.dataset import write_dataset
from lerobot_sieve.writers.source_episodes import SourceEpisodes


def write_subset(folder: Path, kept: Dataset, version: str) -> None:
    episodes = SourceEpisodes(kept)
    info = inherited_info(kept, version) | _splits(kept)
    blueprint = Blueprint(kept.fps, episodes.features, episodes.tasks, len(kept.episodes), info, carried_files(kept))
    write_dataset(folder, blueprint, episodes, version)


def inherited_info(dataset: Dataset, version: str) -> dict[str, Any]:
    """Other keys are left behind: lerobot drops them too, and they tend to hold the recorder's own paths."""
    keys = ("robot_type", "tools") if version == "v3.0" else ("robot_type",)
    return {key: dataset.info[key] for key in keys if key in dataset.info}


def _splits(kept: Dataset) -> dict[str, Any]:
    """Episodes keep their order, so each split is still a range."""
    declared = kept.info.get("splits")
    if not isinstance(declared, dict) or len(declared) < 2:
        return {}
    indices, splits = [episode.index for episode in kept.episodes], {}
    for name, text in declared.items():
        if bounds := re.fullmatch(r"(\d{1,18}):(\d{1,18})", str(text)):
            splits[name] = "{}:{}".format(*np.searchsorted(indices, [int(bounds[1]), int(bounds[2])]))
    return {"splits": splits} if splits else {}
