"""A dataset's metadata exactly as stored, and the checks that need nothing else."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from lerobot_sieve.sources.lerobot import episode_tables
from lerobot_sieve.sources.store import Store
from lerobot_sieve.sources.templates import Template


@dataclass(frozen=True)
class Listing:
    store: Store
    info: dict[str, Any]
    episodes: list[dict[str, Any]]
    tasks: list[dict[str, Any]]  # task_index and task.

    @property
    def is_v3(self) -> bool:
        return self.info["codebase_version"].startswith("v3")

    @property
    def video_keys(self) -> list[str]:
        return [key for key, feature in self.info["features"].items() if feature["dtype"] == "video"]

    def by_file(self, camera: str | None = None) -> dict[str, list[dict[str, Any]]]:
        """The episodes in each data file, or in each of a camera's files."""
        template = Template(self.info["video_path" if camera else "data_path"])
        prefix, files = f"videos/{camera}" if camera else "data", dict[str, list[dict[str, Any]]]()
        for episode in self.episodes:
            index = episode["episode_index"]
            chunk = episode[f"{prefix}/chunk_index"] if self.is_v3 else index // self.info["chunks_size"]
            file = episode[f"{prefix}/file_index"] if self.is_v3 else 0
            name = template.fill(chunk_index=chunk, file_index=file, episode_index=index, video_key=camera or "")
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
    info, episodes, row = listing.info, listing.episodes, 0
    for position, episode in enumerate(episodes):
        if episode["episode_index"] != position:
            yield f"Row {position} of the episode list is episode {episode['episode_index']}."
            break
        if listing.is_v3 and (episode["dataset_from_index"], episode["dataset_to_index"]) != (
            row,
            row + episode["length"],
        ):
            yield f"Episode {position} does not claim the rows from {row} to {row + episode['length']}."
            break
        row += episode["length"]
    totals = {
        "total_episodes": len(episodes),
        "total_frames": sum(e["length"] for e in episodes),
        "total_tasks": len(listing.tasks),
    }
    for key, total in totals.items():
        if info[key] != total:
            yield f"meta/info.json gives {key} as {info[key]}, but there are {total}."
    if not all(isinstance(task["task"], str) for task in listing.tasks):
        yield "The task list does not have the text as its index."
    if [task["task_index"] for task in listing.tasks] != list(range(len(listing.tasks))):
        yield "The task list is not in task_index order."
    used = {name for camera in (None, *listing.video_keys) for name in listing.by_file(camera)}
    for name in sorted(listing.store.names - used):
        if name.startswith(("data/", "videos/")) and name.endswith((".parquet", ".mp4")):
            yield f"{name} belongs to no episode."
