"""A dataset's metadata exactly as stored, as records.

Values are neither converted nor corrected, so an annotation here says what a sound dataset holds.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property

from lerobot_sieve.dataset.features import Feature, Features, motion_columns
from lerobot_sieve.dataset.mix_columns import ACTION, OWN, STATE
from lerobot_sieve.dataset.paths import episode_tables
from lerobot_sieve.dataset.recipes import DATASET_RECIPE
from lerobot_sieve.dataset.stores.folder import Store
from lerobot_sieve.dataset.templates import Template
from lerobot_sieve.support.errors import SieveError
from lerobot_sieve.support.json_types import JsonObject

INFO = "meta/info.json"
MODALITY = "meta/modality.json"


@dataclass(frozen=True)
class Info:
    """What meta/info.json declares, apart from where the files are."""

    version: str
    fps: float
    features: Features
    total_episodes: int
    total_frames: int
    total_tasks: int

    @property
    def is_v3(self) -> bool:
        return self.version.startswith("v3")

    @property
    def video_keys(self) -> list[str]:
        return [key for key, feature in self.features.items() if feature.dtype == "video"]

    def declares_size(self, camera: str, height: int, width: int) -> bool:
        """With the channels last, or first."""
        shape = self.features[camera].shape
        return [height, width] in (shape[:2], shape[1:])


@dataclass(frozen=True)
class ListedVideo:
    """Where one camera's frames of an episode are said to be."""

    file: str
    start: float  # In seconds.
    end: float | None  # Only v3.0 states it.


@dataclass(frozen=True)
class ListedEpisode:
    """One row of the episode list."""

    index: int
    length: int
    tasks: list[str]
    data_file: str
    videos: dict[str, ListedVideo]  # By camera.
    is_human_clip: bool
    # Its rows among all the dataset's, [from_row, to_row). Only v3.0 states them.
    from_row: int | None
    to_row: int | None


@dataclass(frozen=True)
class ListedTask:
    index: int
    text: str


@dataclass(frozen=True)
class CameraFile:
    """A video, or a data file with images in its rows."""

    camera: str
    name: str
    episodes: list[ListedEpisode]

    @property
    def starts(self) -> list[float]:
        """Of a video: the second at which each episode starts."""
        return [episode.videos[self.camera].start for episode in self.episodes]


@dataclass(frozen=True)
class Listing:
    store: Store
    info: Info
    episodes: list[ListedEpisode]
    tasks: list[ListedTask]

    @property
    def is_ours(self) -> bool:
        """Whether lerobot-sieve wrote the dataset."""
        return DATASET_RECIPE in self.store.names

    @cached_property
    def motion_keys(self) -> list[str]:
        """The columns of state and of action."""
        modality = {}
        if MODALITY in self.store.names:
            modality = self.store.json(MODALITY)
        states, actions = motion_columns(self.info.features, modality)
        wanted = {STATE, ACTION, *OWN.values(), *states, *actions}
        return [key for key in self.info.features if key in wanted]

    @cached_property
    def by_data_file(self) -> dict[str, list[ListedEpisode]]:
        files: dict[str, list[ListedEpisode]] = {}
        for episode in self.episodes:
            files.setdefault(episode.data_file, []).append(episode)
        return files

    def camera_files(self, camera: str) -> list[CameraFile]:
        by_file = self.by_data_file
        if camera in self.info.video_keys:
            by_file = {}
            for episode in self.episodes:
                by_file.setdefault(episode.videos[camera].file, []).append(episode)
        return [CameraFile(camera, name, episodes) for name, episodes in by_file.items()]


@contextmanager
def trusting_metadata() -> Iterator[None]:
    """For code that takes the metadata to be well formed. Where it trips, a SieveError says on what."""
    try:
        yield
    except KeyError as error:
        raise SieveError(f"The metadata lacks {error}.") from error
    except (TypeError, ValueError, AttributeError, IndexError, ZeroDivisionError) as error:
        raise SieveError(f"The metadata is malformed: {error}.") from error


def read_listing(store: Store) -> Listing:
    """Raises SieveError if a file or an entry that lerobot needs is missing or cannot be read."""
    with trusting_metadata():
        stored_info = store.json(INFO)
        info = _info(stored_info)
        if info.is_v3:
            rows = _v3_episode_rows(store)
            tasks = _v3_tasks(store)
        else:
            rows = store.json_lines("meta/episodes.jsonl")
            tasks = _v2_tasks(store)
        reader = _EpisodeReader(info, stored_info)
        episodes = [reader.episode(row) for row in rows]
    return Listing(store=store, info=info, episodes=episodes, tasks=tasks)


def _info(stored: JsonObject) -> Info:
    return Info(
        version=stored["codebase_version"],
        fps=stored["fps"],
        features={name: Feature.from_json(declared) for name, declared in stored["features"].items()},
        total_episodes=stored["total_episodes"],
        total_frames=stored["total_frames"],
        total_tasks=stored["total_tasks"],
    )


def _v3_episode_rows(store: Store) -> list[JsonObject]:
    rows = []
    for name in episode_tables(store):
        columns = [column for column in store.schema(name).names if not column.startswith("stats/")]
        rows += store.table(name, columns).to_pylist()
    return rows


def _v3_tasks(store: Store) -> list[ListedTask]:
    """Through pandas, because lerobot takes the text from the table's pandas index."""
    frame = store.table("meta/tasks.parquet").to_pandas()
    return [ListedTask(index=index, text=text) for text, index in frame["task_index"].items()]


def _v2_tasks(store: Store) -> list[ListedTask]:
    lines = store.json_lines("meta/tasks.jsonl")
    return [ListedTask(index=line["task_index"], text=line["task"]) for line in lines]


class _EpisodeReader:
    """Turns rows of the episode list into records, naming their files as lerobot would."""

    def __init__(self, info: Info, stored_info: JsonObject) -> None:
        self._is_v3 = info.is_v3
        self._cameras = info.video_keys
        self._stored_info = stored_info

    def episode(self, row: JsonObject) -> ListedEpisode:
        from_row = None
        to_row = None
        if self._is_v3:
            from_row = row["dataset_from_index"]
            to_row = row["dataset_to_index"]
        return ListedEpisode(
            index=row["episode_index"],
            length=row["length"],
            tasks=row["tasks"],
            data_file=self._file(row, "data_path", "data"),
            videos={camera: self._video(row, camera) for camera in self._cameras},
            is_human_clip=bool(row.get("sieve.source")),
            from_row=from_row,
            to_row=to_row,
        )

    def _video(self, row: JsonObject, camera: str) -> ListedVideo:
        prefix = f"videos/{camera}"
        file = self._file(row, "video_path", prefix, camera)
        if not self._is_v3:
            return ListedVideo(file=file, start=0.0, end=None)
        return ListedVideo(file=file, start=row[f"{prefix}/from_timestamp"], end=row[f"{prefix}/to_timestamp"])

    def _file(self, row: JsonObject, template_key: str, column_prefix: str, camera: str = "") -> str:
        index = row["episode_index"]
        if self._is_v3:
            chunk = row[f"{column_prefix}/chunk_index"]
            file = row[f"{column_prefix}/file_index"]
        else:
            chunk = index // self._stored_info["chunks_size"]
            file = 0
        template = Template(self._stored_info[template_key])
        return template.fill(chunk_index=chunk, file_index=file, episode_index=index, video_key=camera)
