"""Check that the metadata agrees with itself, and with the names of the files."""

from collections.abc import Iterator

from lerobot_sieve.dataset.paths import episode_tables
from lerobot_sieve.dataset.stores.folder import Store
from lerobot_sieve.dataset.verifying.listing import INFO, Listing
from lerobot_sieve.support.errors import abridged


def metadata_problems(listing: Listing) -> Iterator[str]:
    yield from _table_problems(listing.store)
    yield from _order_problems(listing)
    yield from _total_problems(listing)
    yield from _task_problems(listing)
    yield from _stray_file_problems(listing)


def _table_problems(store: Store) -> Iterator[str]:
    """lerobot joins the episode tables, and cannot if their columns differ."""
    columns_by_table = {name: set(store.schema(name).names) for name in episode_tables(store)}
    all_columns = set().union(*columns_by_table.values())
    for name, columns in columns_by_table.items():
        absent = sorted(all_columns - columns)
        if absent:
            yield f"{name} lacks columns that another episode table has: {abridged(absent, 3)}."


def _order_problems(listing: Listing) -> Iterator[str]:
    """After one episode is out of place all the rest are, so only the first is named."""
    start = 0
    for position, episode in enumerate(listing.episodes):
        end = start + episode.length
        if episode.index != position:
            yield f"Row {position} of the episode list is episode {episode.index}."
            return
        if listing.info.is_v3 and (episode.from_row != start or episode.to_row != end):
            yield f"Episode {position} does not claim the rows from {start} to {end}."
            return
        if end <= start:
            yield f"Episode {position} has no frames."
        start = end


def _total_problems(listing: Listing) -> Iterator[str]:
    info = listing.info
    frame_count = sum(episode.length for episode in listing.episodes)
    yield from _wrong_total("total_episodes", info.total_episodes, len(listing.episodes))
    yield from _wrong_total("total_frames", info.total_frames, frame_count)
    yield from _wrong_total("total_tasks", info.total_tasks, len(listing.tasks))


def _wrong_total(key: str, stated: int, counted: int) -> Iterator[str]:
    if stated != counted:
        yield f"{INFO} gives {key} as {stated}, but there are {counted}."


def _task_problems(listing: Listing) -> Iterator[str]:
    if not all(isinstance(task.text, str) for task in listing.tasks):
        yield "The task list does not have the text as its index."
    if any(task.index != position for position, task in enumerate(listing.tasks)):
        yield "The task list is not in task_index order."


def _stray_file_problems(listing: Listing) -> Iterator[str]:
    used = set(listing.by_data_file)
    for camera in listing.info.video_keys:
        used.update(file.name for file in listing.camera_files(camera))
    for name in sorted(listing.store.names - used):
        if name.startswith(("data/", "videos/")) and name.endswith((".parquet", ".mp4")):
            yield f"{name} belongs to no episode."
