"""The files that a run of episodes share: one parquet file, and one video for each camera."""

import json
from contextlib import ExitStack, closing
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from lerobot_sieve.dataset.columns import is_image
from lerobot_sieve.dataset.writing import layouts
from lerobot_sieve.dataset.writing.blueprint import Blueprint
from lerobot_sieve.dataset.writing.layouts import Layout
from lerobot_sieve.video.clip import Clip
from lerobot_sieve.video.copy import VideoFile

BYTES_A_MB = 2**20


class Shard:
    """Its files are opened by the first episode, and are complete once it is closed."""

    def __init__(self, folder: Path, layout: Layout, blueprint: Blueprint, number: int) -> None:
        self.number = number
        self._folder = folder
        self._layout = layout
        self._blueprint = blueprint
        self._data_bytes = 0
        self._files = ExitStack()
        self._rows: pq.ParquetWriter | None = None
        self._videos: dict[str, VideoFile] = {}

    def has_room_for(self, clips: dict[str, Clip]) -> bool:
        if self._rows is None:
            return True
        if not self._layout.shares_files or self._data_bytes >= layouts.MAX_DATA_MB * BYTES_A_MB:
            return False
        for camera, video in self._videos.items():
            seconds = (video.frames + len(clips[camera].rows)) / self._blueprint.fps
            is_full = seconds > layouts.MAX_VIDEO_SECONDS or video.size >= layouts.MAX_VIDEO_MB * BYTES_A_MB
            if is_full or not video.takes(clips[camera]):
                return False
        return True

    def frames_of(self, camera: str) -> int:
        return self._videos[camera].frames if self._videos else 0

    def append(self, rows: pa.Table, clips: dict[str, Clip]) -> None:
        if self._rows is None:
            self._rows = self._open_rows(rows.schema)
            self._videos = {camera: self._open_video(camera, clip) for camera, clip in clips.items()}
        self._rows.write_table(rows)
        for camera, video in self._videos.items():
            video.append(clips[camera])
        self._data_bytes += rows.nbytes

    def close(self) -> None:
        self._files.close()

    def _open_rows(self, schema: pa.Schema) -> pq.ParquetWriter:
        """Only images are described for `datasets`: its own description of lists is one that older versions reject."""
        path = self._folder / self._layout.file(self.number)
        path.parent.mkdir(parents=True, exist_ok=True)
        images = {field.name: {"_type": "Image"} for field in schema if is_image(field.type)}
        metadata = {"huggingface": json.dumps({"info": {"features": images}})} if images else {}
        return self._files.enter_context(pq.ParquetWriter(path, schema.with_metadata(metadata), use_dictionary=False))

    def _open_video(self, camera: str, first: Clip) -> VideoFile:
        path = self._folder / self._layout.file(self.number, camera)
        video = VideoFile(path, first, self._blueprint.fps, self._blueprint.leads.get(camera, 0))
        return self._files.enter_context(closing(video))
