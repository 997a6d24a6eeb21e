"""Write some of a dataset's episodes as a dataset of their own."""

from pathlib import Path

from lerobot_sieve.dataset.episodes import Dataset
from lerobot_sieve.dataset.reading.side_files import carried_files
from lerobot_sieve.dataset.splits import SPLITS_FILE, renumbered_splits, renumbered_splits_file
from lerobot_sieve.dataset.takes import Take
from lerobot_sieve.dataset.writing.blueprint import Blueprint
from lerobot_sieve.dataset.writing.scores import SCORE_FILE, renumbered_scores
from lerobot_sieve.dataset.writing.source_episodes import SourceEpisodes
from lerobot_sieve.dataset.writing.writer import write_dataset
from lerobot_sieve.support.json_types import JsonObject
from lerobot_sieve.support.progress import say

WRITTEN_ANEW = ("codebase_version", "fps", "features", "splits", "data_path", "video_path", "storage_format")
COUNTS_AND_SIZES = ("total_", "chunks_size", "data_files_size", "video_files_size")


def write_subset(
    folder: Path, source: Dataset, takes: list[Take], version: str, repo_id: str, cache_dir: Path | None = None
) -> None:
    """`source` has been inspected, and `takes` are of its episodes, in their order."""
    episodes = SourceEpisodes(source, takes, version, cache_dir)
    kept = episodes.dataset
    info = inherited_info(kept, version) | {"splits": renumbered_splits(kept)}
    files = renumbered_scores(kept, takes, repo_id)
    splits = renumbered_splits_file(kept)
    if splits:
        files[SPLITS_FILE] = splits
    files |= carried_files(kept, renumbered=[*files, *filter(SCORE_FILE.fullmatch, kept.store.names)])
    blueprint = Blueprint(
        kept.fps, episodes.features, episodes.tasks, len(kept.episodes), info, files, leads=episodes.leads
    )
    write_dataset(folder, blueprint, episodes, version)
    episodes.camera_stats.remember()


def inherited_info(dataset: Dataset, version: str) -> JsonObject:
    """Other keys are named and left behind: lerobot drops them too, and they tend to hold the recorder's own paths."""
    keys = ("robot_type", "tools") if version == "v3.0" else ("robot_type",)
    left_out = [
        key for key in dataset.info if key not in (*keys, *WRITTEN_ANEW) and not key.startswith(COUNTS_AND_SIZES)
    ]
    if left_out:
        say(f"Not copied from meta/info.json: {', '.join(left_out)}.")
    return {key: dataset.info[key] for key in keys if key in dataset.info}
