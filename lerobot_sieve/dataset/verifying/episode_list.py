"""The rows of a dataset's episode list, in either version of the format, as records."""

from dataclasses import dataclass

from lerobot_sieve.dataset.templates import Template
from lerobot_sieve.support.json_types import JsonObject


@dataclass(frozen=True)
class TimeSpan:
    """The seconds of a video in which an episode is said to be."""

    start: float
    end: float | None  # Only v3.0 must state it.


@dataclass(frozen=True)
class ListedEpisode:
    """One row of the episode list."""

    index: int
    length: int
    tasks: list[str]
    is_human_clip: bool
    # Its rows among all the dataset's, [from_row, to_row). Only v3.0 states them.
    from_row: int | None
    to_row: int | None


@dataclass(frozen=True)
class EpisodeList:
    """The rows as stored. Its methods read one of them, and name its files as lerobot would."""

    rows: list[JsonObject]
    is_v3: bool
    stored_info: JsonObject

    def episode(self, row: JsonObject) -> ListedEpisode:
        from_row = None
        to_row = None
        if self.is_v3:
            from_row = row["dataset_from_index"]
            to_row = row["dataset_to_index"]
        return ListedEpisode(
            index=row["episode_index"],
            length=row["length"],
            tasks=row["tasks"],
            is_human_clip=bool(row.get("sieve.source")),
            from_row=from_row,
            to_row=to_row,
        )

    def data_file(self, row: JsonObject) -> str:
        return self._file(row, "data_path", "data")

    def video_file(self, row: JsonObject, camera: str) -> str:
        return self._file(row, "video_path", f"videos/{camera}", camera)

    def span(self, row: JsonObject, camera: str) -> TimeSpan:
        if not self.is_v3:
            return TimeSpan(start=0.0, end=None)
        return TimeSpan(start=row[f"videos/{camera}/from_timestamp"], end=row.get(f"videos/{camera}/to_timestamp"))

    def _file(self, row: JsonObject, template_key: str, column_prefix: str, camera: str = "") -> str:
        index = row["episode_index"]
        if self.is_v3:
            chunk = row[f"{column_prefix}/chunk_index"]
            file = row[f"{column_prefix}/file_index"]
        else:
            chunk = index // self.stored_info["chunks_size"]
            file = 0
        template = Template(self.stored_info[template_key])
        return template.fill(chunk_index=chunk, file_index=file, episode_index=index, video_key=camera)
