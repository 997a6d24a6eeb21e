"""List a LeRobot dataset's episodes, each with its files, as its metadata has them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace

from lerobot_sieve.dataset.episodes import Episode, VideoRange
from lerobot_sieve.dataset.paths import episode_tables
from lerobot_sieve.dataset.reading.video_ranges import repaired_ranges
from lerobot_sieve.dataset.stores.folder import Store
from lerobot_sieve.dataset.templates import Template
from lerobot_sieve.support.errors import SieveError, abridged
from lerobot_sieve.support.json_types import JsonObject
from lerobot_sieve.support.progress import say

MAX_FRAMES = 10**10
MAX_EPISODE_INDEX = 2**62  # So that sums of them fit 64 bits.
NAMED_UNLISTED = 50
# Any other field of an episode's entry is the user's own, and is carried along.
LAYOUT_FIELDS = re.compile(r"episode_index|tasks|length|dataset_(from|to)_index|(data|videos|stats|meta)/.*")


@dataclass(frozen=True)
class FileLayout:
    data: Template
    video: Template
    cameras: list[str]
    chunk_size: int


def v2_episodes(store: Store, layout: FileLayout) -> list[Episode]:
    """Each episode has files of its own, named by its number."""
    data_files = _V2Files(store, layout.data, layout.chunk_size)
    video_files = {camera: _V2Files(store, layout.video, layout.chunk_size, camera) for camera in layout.cameras}
    if "meta/episodes.jsonl" in store.names:
        entries = store.json_lines("meta/episodes.jsonl")
    else:
        entries = [{"episode_index": index} for index in data_files.stored]
    episodes = []
    for entry in entries:
        index = int(entry["episode_index"])
        videos = {camera: VideoRange(files.of(index)) for camera, files in video_files.items()}
        episodes.append(_episode(store, entry, data_files.of(index), videos))
    if episodes:
        say_unlisted(data_files.stored.keys() - {episode.index for episode in episodes})
    return _each_once(episodes)


def v3_episodes(store: Store, layout: FileLayout, fps: float) -> list[Episode]:
    """Episodes share files, and each entry says which, and where in the videos it lies."""
    entries = sorted(v3_entries(store), key=lambda entry: int(entry["episode_index"]))
    ranges_of = {}
    for camera in layout.cameras:
        stored_files = sorted(filter(layout.video.pattern(camera).fullmatch, store.names))
        ranges_of[camera] = repaired_ranges(_declared_ranges(entries, layout.video, camera, fps), stored_files, fps)
    episodes = []
    for position, entry in enumerate(entries):
        videos = {camera: ranges[position] for camera, ranges in ranges_of.items()}
        episodes.append(_episode(store, entry, _v3_file(layout.data, entry, "data"), videos))
    return _each_once(episodes)


def v3_entries(store: Store) -> list[JsonObject]:
    """The rows of the episode tables as stored, less their statistics, which are most of their size."""
    entries = []
    for name in episode_tables(store):
        columns = [column for column in store.schema(name).names if not column.startswith("stats/")]
        entries += store.table(name, columns).to_pylist()
    return entries


def say_unlisted(indices: Iterable[int]) -> None:
    """A recording that was cut short leaves such episodes, but so does deleting an episode's line to be rid of it."""
    unlisted = sorted(indices)
    if unlisted:
        say(f"Leaving out episode {abridged(unlisted, NAMED_UNLISTED)}: there are rows, but no entry in meta/.")


class _V2Files:
    """The data files, or one camera's videos."""

    def __init__(self, store: Store, template: Template, chunk_size: int, camera: str = "") -> None:
        pattern = template.pattern(camera)
        if "episode" not in pattern.groupindex:
            raise SieveError(f"meta/info.json: the path {template.text!r} does not name the episode. Correct it.")
        self._names = store.names
        self._template = template
        self._chunk_size = chunk_size
        self._camera = camera
        matches = map(pattern.fullmatch, sorted(store.names))
        self.stored = {int(match["episode"]): match[0] for match in matches if match}

    def of(self, index: int) -> str:
        """A wrong chunk size puts the declared name in the wrong folder, so a file in any other will do."""
        chunk = index // self._chunk_size
        declared = self._template.fill(chunk_index=chunk, episode_index=index, video_key=self._camera)
        if declared in self._names:
            return declared
        return self.stored.get(index, declared)


def _v3_file(template: Template, entry: JsonObject, prefix: str, camera: str = "") -> str:
    return template.fill(
        chunk_index=int(entry.get(f"{prefix}/chunk_index") or 0),
        file_index=int(entry.get(f"{prefix}/file_index") or 0),
        episode_index=entry["episode_index"],
        video_key=camera,
    )


def _declared_ranges(entries: list[JsonObject], template: Template, camera: str, fps: float) -> list[VideoRange]:
    """An entry with no times starts where the one before it in its file ends, and lasts as long as its rows."""
    prefix = f"videos/{camera}"
    ranges: list[VideoRange] = []
    for entry in entries:
        file = _v3_file(template, entry, prefix, camera)
        start = entry.get(f"{prefix}/from_timestamp")
        if start is None and ranges and ranges[-1].file == file:
            start = ranges[-1].end
        start = float(start or 0)
        end = entry.get(f"{prefix}/to_timestamp") or start + int(entry.get("length") or 0) / fps
        ranges.append(VideoRange(file, start, float(end)))
    return ranges


def _episode(store: Store, entry: JsonObject, data_file: str, videos: dict[str, VideoRange]) -> Episode:
    index = int(entry["episode_index"])
    length = int(entry.get("length") or 0)
    if not 0 <= length <= MAX_FRAMES or not 0 <= index < MAX_EPISODE_INDEX:
        raise ValueError(f"episode {index} of {length} frames is past the limits")
    tasks = entry.get("tasks") or []
    if not isinstance(tasks, list):
        tasks = [tasks]
    return Episode(
        source=store.origin.name,
        index=index,
        length=length,
        tasks=tuple(map(str, tasks)),
        data_file=data_file,
        videos=videos,
        extras={key: value for key, value in entry.items() if not LAYOUT_FIELDS.fullmatch(key)},
    )


def _each_once(episodes: list[Episode]) -> list[Episode]:
    """A resumed recording can list an episode again. The later entry describes the files."""
    by_index: dict[int, Episode] = {}
    for episode in episodes:
        if episode.index in by_index:
            episode = replace(episode, extras=by_index[episode.index].extras | episode.extras)
        by_index[episode.index] = episode
    return [by_index[index] for index in sorted(by_index)]
