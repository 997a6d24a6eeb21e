"""A dataset's metadata exactly as stored, and the checks that need nothing else."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from lerobot_sieve.dataset.features import Feature, Features, motion_columns
from lerobot_sieve.dataset.mix_columns import ACTION, OWN, STATE
from lerobot_sieve.dataset.paths import episode_tables
from lerobot_sieve.dataset.recipes import DATASET_RECIPE
from lerobot_sieve.dataset.stores.folder import Store
from lerobot_sieve.dataset.templates import Template
from lerobot_sieve.support.errors import abridged

MODALITY = "meta/modality.json"
EpisodeRecord = dict[str, Any]  # A row of the episode list, with whichever columns it has.


@dataclass(frozen=True)
class CameraFile:
    """A video, or a data file with images in its rows."""

    camera: str
    name: str
    episodes: list[EpisodeRecord]
    starts: list[float]  # Each episode's first second, in a video.


@dataclass(frozen=True)
class Listing:
    store: Store
    info: dict[str, Any]
    episodes: list[EpisodeRecord]
    tasks: list[dict[str, Any]]  # task_index and task.

    @property
    def is_v3(self) -> bool:
        return self.info["codebase_version"].startswith("v3")

    @cached_property
    def features(self) -> Features:
        return {name: Feature.from_json(declared) for name, declared in self.info["features"].items()}

    @property
    def video_keys(self) -> list[str]:
        return [key for key, feature in self.features.items() if feature.dtype == "video"]

    @property
    def is_ours(self) -> bool:
        return DATASET_RECIPE in self.store.names

    @cached_property
    def motion_keys(self) -> list[str]:
        """The columns of state and of action."""
        modality = self.store.json(MODALITY) if MODALITY in self.store.names else {}
        states, actions = motion_columns(self.features, modality)
        wanted = {STATE, ACTION, *OWN.values(), *states, *actions}
        return [key for key in self.features if key in wanted]

    def by_file(self, camera: str | None = None) -> dict[str, list[EpisodeRecord]]:
        """The episodes in each data file, or in each of a camera's videos."""
        if camera:
            return self._grouped(self.info["video_path"], f"videos/{camera}", camera)
        return self._by_data_file

    def camera_files(self, camera: str) -> list[CameraFile]:
        by_file = self.by_file(camera if camera in self.video_keys else None)
        files = []
        for name, episodes in by_file.items():
            starts = [0.0] * len(episodes)
            if self.is_v3 and camera in self.video_keys:
                starts = [episode[f"videos/{camera}/from_timestamp"] for episode in episodes]
            files.append(CameraFile(camera, name, episodes, starts))
        return files

    @cached_property
    def _by_data_file(self) -> dict[str, list[EpisodeRecord]]:
        return self._grouped(self.info["data_path"], "data", "")

    def _grouped(self, pattern: str, prefix: str, camera: str) -> dict[str, list[EpisodeRecord]]:
        template = Template(pattern)
        files: dict[str, list[EpisodeRecord]] = {}
        for episode in self.episodes:
            index = episode["episode_index"]
            if self.is_v3:
                chunk = episode[f"{prefix}/chunk_index"]
                file = episode[f"{prefix}/file_index"]
            else:
                chunk = index // self.info["chunks_size"]
                file = 0
            name = template.fill(chunk_index=chunk, file_index=file, episode_index=index, video_key=camera)
            files.setdefault(name, []).append(episode)
        return files


def read_listing(store: Store) -> Listing:
    info = store.json("meta/info.json")
    if not info["codebase_version"].startswith("v3"):
        return Listing(store, info, store.json_lines("meta/episodes.jsonl"), store.json_lines("meta/tasks.jsonl"))
    episodes = []
    for name in episode_tables(store):
        episodes += store.table(name, [c for c in store.schema(name).names if not c.startswith("stats/")]).to_pylist()
    frame = store.table("meta/tasks.parquet").to_pandas()
    tasks = [{"task_index": index, "task": text} for text, index in frame["task_index"].items()]
    return Listing(store, info, episodes, tasks)


def listing_problems(listing: Listing) -> Iterator[str]:
    yield from _table_problems(listing.store)
    yield from _order_problems(listing)
    yield from _total_problems(listing)
    yield from _task_problems(listing)
    yield from _stray_files(listing)


def _table_problems(store: Store) -> Iterator[str]:
    """lerobot joins the episode tables, and cannot if their columns differ."""
    columns = {name: set(store.schema(name).names) for name in episode_tables(store)}
    all_columns = set().union(*columns.values())
    for name, present in columns.items():
        if absent := sorted(all_columns - present):
            yield f"{name} lacks columns that another episode table has: {abridged(absent, 3)}."


def _order_problems(listing: Listing) -> Iterator[str]:
    start = 0
    for position, episode in enumerate(listing.episodes):
        end = start + episode["length"]
        if episode["episode_index"] != position:
            yield f"Row {position} of the episode list is episode {episode['episode_index']}."
            return
        if listing.is_v3 and (episode["dataset_from_index"], episode["dataset_to_index"]) != (start, end):
            yield f"Episode {position} does not claim the rows from {start} to {end}."
            return
        if end <= start:
            yield f"Episode {position} has no frames."
        start = end


def _total_problems(listing: Listing) -> Iterator[str]:
    totals = {
        "total_episodes": len(listing.episodes),
        "total_frames": sum(episode["length"] for episode in listing.episodes),
        "total_tasks": len(listing.tasks),
    }
    for key, total in totals.items():
        if listing.info[key] != total:
            yield f"meta/info.json gives {key} as {listing.info[key]}, but there are {total}."


def _task_problems(listing: Listing) -> Iterator[str]:
    if not all(isinstance(task["task"], str) for task in listing.tasks):
        yield "The task list does not have the text as its index."
    if [task["task_index"] for task in listing.tasks] != list(range(len(listing.tasks))):
        yield "The task list is not in task_index order."


def _stray_files(listing: Listing) -> Iterator[str]:
    used = {name for camera in (None, *listing.video_keys) for name in listing.by_file(camera)}
    for name in sorted(listing.store.names - used):
        if name.startswith(("data/", "videos/")) and name.endswith((".parquet", ".mp4")):
            yield f"{name} belongs to no episode."
