"""A dataset's metadata exactly as stored, as records.

Values are neither converted nor corrected, so an annotation here says what a sound dataset holds.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property

from lerobot_sieve.dataset.features import Feature, Features, motion_columns
from lerobot_sieve.dataset.mix_columns import ACTION, OWN, STATE
from lerobot_sieve.dataset.reading.episode_lists import v3_entries
from lerobot_sieve.dataset.recipes import DATASET_RECIPE
from lerobot_sieve.dataset.stores.folder import Store
from lerobot_sieve.dataset.verifying.episode_list import EpisodeList, ListedEpisode, TimeSpan
from lerobot_sieve.support.errors import MALFORMED_VALUE_ERRORS, SieveError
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
class ListedTask:
    index: int
    text: str


@dataclass(frozen=True)
class CameraFile:
    """A video, or a data file with images in its rows."""

    camera: str
    name: str
    episodes: list[ListedEpisode]
    spans: list[TimeSpan]  # One for each episode, in a video.

    @property
    def starts(self) -> list[float]:
        return [span.start for span in self.spans]


@dataclass(frozen=True)
class Listing:
    """Files are looked up only on demand, so that an episode list which lacks their columns hides no other problem."""

    store: Store
    info: Info
    episodes: list[ListedEpisode]
    tasks: list[ListedTask]
    episode_list: EpisodeList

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
        for episode, row in zip(self.episodes, self.episode_list.rows, strict=True):
            name = self.episode_list.data_file(row)
            files.setdefault(name, []).append(episode)
        return files

    def camera_files(self, camera: str) -> list[CameraFile]:
        if camera not in self.info.video_keys:
            return [CameraFile(camera, name, episodes, spans=[]) for name, episodes in self.by_data_file.items()]
        files: dict[str, CameraFile] = {}
        for episode, row in zip(self.episodes, self.episode_list.rows, strict=True):
            name = self.episode_list.video_file(row, camera)
            if name not in files:
                files[name] = CameraFile(camera, name, episodes=[], spans=[])
            files[name].episodes.append(episode)
            files[name].spans.append(self.episode_list.span(row, camera))
        return list(files.values())


@contextmanager
def trusting_metadata() -> Iterator[None]:
    """For code that takes the metadata to be well formed. Where it trips, a SieveError says on what."""
    try:
        yield
    except KeyError as error:
        raise SieveError(f"The metadata lacks {error}.") from error
    except MALFORMED_VALUE_ERRORS as error:
        raise SieveError(f"The metadata is malformed: {error}.") from error


def read_listing(store: Store) -> Listing:
    """Raises SieveError if a file or an entry that lerobot needs is missing or cannot be read."""
    with trusting_metadata():
        stored_info = store.json(INFO)
        info = _info(stored_info)
        if info.is_v3:
            rows = v3_entries(store)
            tasks = _v3_tasks(store)
        else:
            rows = store.json_lines("meta/episodes.jsonl")
            tasks = _v2_tasks(store)
        episode_list = EpisodeList(rows=rows, is_v3=info.is_v3, stored_info=stored_info)
        episodes = [episode_list.episode(row) for row in rows]
    return Listing(store=store, info=info, episodes=episodes, tasks=tasks, episode_list=episode_list)


def _info(stored: JsonObject) -> Info:
    return Info(
        version=stored["codebase_version"],
        fps=stored["fps"],
        features={name: Feature.from_json(declared) for name, declared in stored["features"].items()},
        total_episodes=stored["total_episodes"],
        total_frames=stored["total_frames"],
        total_tasks=stored["total_tasks"],
    )


def _v3_tasks(store: Store) -> list[ListedTask]:
    """Through pandas, because lerobot takes the text from the table's pandas index."""
    frame = store.table("meta/tasks.parquet").to_pandas()
    return [ListedTask(index=index, text=text) for text, index in frame["task_index"].items()]


def _v2_tasks(store: Store) -> list[ListedTask]:
    lines = store.json_lines("meta/tasks.jsonl")
    return [ListedTask(index=line["task_index"], text=line["task"]) for line in lines]
