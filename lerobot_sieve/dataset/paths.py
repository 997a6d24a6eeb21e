"""Where lerobot puts a dataset's files, unless its meta/info.json says otherwise."""

import re

from lerobot_sieve.dataset.stores.folder import Store

V2_DATA = "data/chunk-{episode_chunk:03d}/episode_{episode_index:06d}.parquet"
V2_VIDEO = "videos/chunk-{episode_chunk:03d}/{video_key}/episode_{episode_index:06d}.mp4"
V3_DATA = "data/chunk-{chunk_index:03d}/file-{file_index:03d}.parquet"
V3_VIDEO = "videos/{video_key}/chunk-{chunk_index:03d}/file-{file_index:03d}.mp4"
EPISODE_TABLE = re.compile(r"meta/episodes/.+\.parquet")


def episode_tables(store: Store) -> list[str]:
    """The files that list a v3.0 dataset's episodes, in order and ready to read."""
    names = sorted(filter(EPISODE_TABLE.fullmatch, store.names))
    store.fetch(names)
    return names
