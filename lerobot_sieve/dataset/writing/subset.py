"""Write some of a dataset's episodes as a dataset of their own."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

from lerobot_sieve.dataset.episodes import Dataset
from lerobot_sieve.dataset.joining.parts import Joined, parts_of
from lerobot_sieve.dataset.reading.side_files import carried_files, modality_file
from lerobot_sieve.dataset.splits import SPLITS_FILE, renumbered_splits, renumbered_splits_file
from lerobot_sieve.dataset.takes import Take
from lerobot_sieve.dataset.writing.blueprint import Blueprint
from lerobot_sieve.dataset.writing.scores import SCORE_FILE, renumbered_scores
from lerobot_sieve.dataset.writing.source_episodes import SourceEpisodes
from lerobot_sieve.dataset.writing.writer import write_dataset
from lerobot_sieve.support.json_types import JsonObject
from lerobot_sieve.support.progress import about, say

SOURCES_FOLDER = "meta/sources"
WRITTEN_ANEW = ("codebase_version", "fps", "features", "splits", "data_path", "video_path", "storage_format")
COUNTS_AND_SIZES = ("total_", "chunks_size", "data_files_size", "video_files_size")


def write_subset(
    folder: Path, source: Dataset, takes: list[Take], version: str, repo_id: str, cache_dir: Path | None = None
) -> None:
    """`source` has been inspected, and `takes` are of its episodes, in their order."""
    episodes = SourceEpisodes(source, takes, version, cache_dir)
    kept = episodes.dataset
    info = _info(kept, version) | {"splits": renumbered_splits(kept)}
    files = renumbered_scores(kept, takes, repo_id)
    splits = renumbered_splits_file(kept)
    if splits:
        files[SPLITS_FILE] = splits
    files |= _side_files(kept, renumbered=list(files))
    tasks = episodes.task_list.texts
    blueprint = Blueprint(kept.fps, episodes.features, tasks, len(kept.episodes), info, files, leads=episodes.leads)
    write_dataset(folder, blueprint, episodes, version)
    episodes.camera_stats.remember()


def _info(kept: Dataset, version: str) -> JsonObject:
    """The first robot that a source names, and the tools of all."""
    if not isinstance(kept, Joined):
        return inherited_info(kept, version)
    tools = []
    for part in parts_of(kept):
        with about(part.name):
            tools += [tool for tool in inherited_info(part.dataset, version).get("tools") or () if tool not in tools]
    return {"robot_type": kept.robot_type} | ({"tools": tools} if tools else {})


def _side_files(kept: Dataset, renumbered: list[str]) -> dict[str, bytes]:
    """A file keeps its place if all sources have the very same. Any other goes into a folder for its source."""

    def of_one(source: Dataset) -> dict[str, bytes]:
        return carried_files(source, [*renumbered, *filter(SCORE_FILE.fullmatch, source.store.names)])

    if not isinstance(kept, Joined):
        return of_one(kept)
    files_of = {}
    for part in parts_of(kept):
        with about(part.name):
            files_of[part.name] = of_one(replace(part.dataset, modality={}))
    holders = Counter(named_content for own_files in files_of.values() for named_content in own_files.items())
    files = modality_file(kept)
    for source, own_files in files_of.items():
        for name, content in own_files.items():
            is_shared = holders[name, content] == len(files_of)
            files[name if is_shared else f"{SOURCES_FOLDER}/{source}/{name}"] = content
    return files


def inherited_info(dataset: Dataset, version: str) -> JsonObject:
    """Other keys are named and left behind: lerobot drops them too, and they tend to hold the recorder's own paths."""
    keys = ("robot_type", "tools") if version == "v3.0" else ("robot_type",)
    left_out = [
        key for key in dataset.info if key not in (*keys, *WRITTEN_ANEW) and not key.startswith(COUNTS_AND_SIZES)
    ]
    if left_out:
        say(f"Not copied from meta/info.json: {', '.join(left_out)}.")
    return {key: dataset.info[key] for key in keys if key in dataset.info}
