"""List the episodes of a LeRobot v2.0, v2.1 or v3.0 dataset from its metadata alone."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from lerobot_sieve.dataset.columns import STANDARD_COLUMNS, dtype_name
from lerobot_sieve.dataset.episodes import Dataset, Episode, VideoRange
from lerobot_sieve.dataset.features import Feature, Features, modality_parts
from lerobot_sieve.dataset.reading.video_ranges import repaired_ranges
from lerobot_sieve.dataset.stores.folder import Store, check_name
from lerobot_sieve.dataset.templates import Template
from lerobot_sieve.support.errors import SieveError, abridged
from lerobot_sieve.support.progress import say

V2_DATA = "data/chunk-{episode_chunk:03d}/episode_{episode_index:06d}.parquet"
V2_VIDEO = "videos/chunk-{episode_chunk:03d}/{video_key}/episode_{episode_index:06d}.mp4"
V3_DATA = "data/chunk-{chunk_index:03d}/file-{file_index:03d}.parquet"
V3_VIDEO = "videos/{video_key}/chunk-{chunk_index:03d}/file-{file_index:03d}.mp4"
LIMITS = {"total_episodes": 10**7, "total_frames": 10**10, "fps": 1000}
MAX_VALUES_PER_FRAME = 2**27
NAMED_UNLISTED = 50
LAYOUT_COLUMNS = re.compile(r"(episode_index|tasks|length|dataset_(from|to)_index|(data|videos|stats|meta)/.*)")


def open_lerobot(store: Store) -> Dataset:
    if "meta/info.json" not in store.names:
        raise SieveError(f"{store.origin.name} has no meta/info.json. Point at the top folder of a LeRobot dataset.")
    with _malformed("meta/info.json"):
        info = store.json("meta/info.json")
        is_v3 = _major_version(info) == 3
        features, fps = _features(info), _checked_fps(info)
        data = Template(info.get("data_path") or (V3_DATA if is_v3 else V2_DATA))
        video = Template(info.get("video_path") or (V3_VIDEO if is_v3 else V2_VIDEO))
        for name in (data.text, video.text, *features):
            check_name(name)
    cameras = [key for key, feature in features.items() if feature.dtype == "video"]
    filmed = [key for key in cameras if any(map(video.pattern(key).fullmatch, store.names))]
    for key in cameras:
        if key not in filmed:
            say(f"Leaving out the camera {key}: it is declared but has no files.")
            del features[key]
    with _malformed("The episode list in meta/"):
        episodes = (_v3_episodes if is_v3 else _v2_episodes)(store, data, video, filmed, info)
    if not episodes:
        raise SieveError(f"{store.origin.name} lists no episodes in meta/. If recording was cut short, finalize it.")
    with _malformed("The task list in meta/"):
        tasks = _tasks(store, is_v3)
    with _malformed("meta/modality.json"):
        modality = store.json("meta/modality.json") if "meta/modality.json" in store.names else {}
        modality_parts(modality, features)
    fps = int(fps) if fps.is_integer() else fps
    episodes = _each_once(episodes)
    if not is_v3:
        _name_unlisted(store, data, episodes)
    standard = {
        name: Feature.from_json(info["features"][name]) for name in STANDARD_COLUMNS if name in info["features"]
    }
    template = data if is_v3 else None
    return Dataset(
        store, fps, features, tasks, episodes, info, modality, template, listed=episodes, standard_features=standard
    )


def say_unlisted(indices: Iterable[int]) -> None:
    """A recording that was cut short leaves such episodes, but so does deleting an episode's line to be rid of it."""
    if unlisted := sorted(indices):
        say(f"Leaving out episode {abridged(unlisted, NAMED_UNLISTED)}: there are rows, but no entry in meta/.")


def _name_unlisted(store: Store, data: Template, episodes: list[Episode]) -> None:
    matches = map(data.pattern().fullmatch, store.names)
    stored = {int(match["episode"]) for match in matches if match}
    say_unlisted(stored - {episode.index for episode in episodes})


def episode_tables(store: Store) -> list[str]:
    names = sorted(name for name in store.names if re.fullmatch(r"meta/episodes/.+\.parquet", name))
    store.fetch(names)
    return names


@contextmanager
def _malformed(what: str) -> Iterator[None]:
    try:
        yield
    except (KeyError, TypeError, ValueError, AttributeError, OverflowError, ZeroDivisionError) as error:
        problem = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
        raise SieveError(f"{what} is malformed: {problem}. Repair it, or download it again.") from error


def _major_version(info: dict[str, Any]) -> int:
    version = str(info["codebase_version"])
    if version.lstrip("v")[:1] not in ("2", "3") or info.get("storage_format") not in (None, "lerobot", "parquet"):
        raise SieveError(
            f"meta/info.json: only LeRobot v2.0, v2.1 and v3.0 in parquet can be read. Convert this {version}."
        )
    return int(version.lstrip("v")[0])


def _checked_fps(info: dict[str, Any]) -> float:
    for key, limit in LIMITS.items():
        if float(info.get(key) or 0) > limit:
            raise SieveError(f"meta/info.json: {key} is {info[key]}, past the limit of {limit:,}. Correct it.")
    if not float(info["fps"]) > 0:
        raise SieveError(f"meta/info.json: fps is {info['fps']}. Set it to the rate of the recording.")
    return float(info["fps"])


def _features(info: dict[str, Any]) -> Features:
    features = {}
    for key, declared in info["features"].items():
        feature = Feature.from_json(declared)
        if abs(feature.width) > MAX_VALUES_PER_FRAME:
            raise SieveError(f"meta/info.json: {key} is past the limit of {MAX_VALUES_PER_FRAME:,} values a frame.")
        if key not in STANDARD_COLUMNS:
            features[key] = feature
    return features


def _v2_episodes(
    store: Store, data: Template, video: Template, cameras: list[str], info: dict[str, Any]
) -> list[Episode]:
    def files_by_episode(pattern: re.Pattern[str]) -> dict[int, str]:
        return {int(match["episode"]): match[0] for match in map(pattern.fullmatch, sorted(store.names)) if match}

    def locator(template: Template, camera: str = "") -> Callable[[int], str]:
        if "episode" not in template.pattern(camera).groupindex:
            raise SieveError(f"meta/info.json: the path {template.text!r} does not name the episode. Correct it.")
        found, per_chunk = files_by_episode(template.pattern(camera)), int(info.get("chunks_size") or 1000)

        def locate(index: int) -> str:
            declared = template.fill(chunk_index=index // per_chunk, episode_index=index, video_key=camera)
            return declared if declared in store.names else found.get(index, declared)

        return locate

    data_file, video_file = locator(data), {camera: locator(video, camera) for camera in cameras}
    if "meta/episodes.jsonl" in store.names:
        records = store.json_lines("meta/episodes.jsonl")
    else:
        records = [{"episode_index": index} for index in files_by_episode(data.pattern())]
    episodes = []
    for record in records:
        index = int(record["episode_index"])
        videos = {camera: VideoRange(video_file[camera](index)) for camera in cameras}
        episodes.append(_episode(record, data_file(index), videos))
    return episodes


def _v3_episodes(
    store: Store, data: Template, video: Template, cameras: list[str], info: dict[str, Any]
) -> list[Episode]:
    records: list[dict[str, Any]] = []
    for name in episode_tables(store):
        records += store.table(name, [c for c in store.schema(name).names if not c.startswith("stats/")]).to_pylist()
    records.sort(key=lambda record: int(record["episode_index"]))

    def file_of(template: Template, record: dict[str, Any], prefix: str, camera: str = "") -> str:
        chunk, file = (int(record.get(f"{prefix}/{part}_index") or 0) for part in ("chunk", "file"))
        return template.fill(
            chunk_index=chunk, file_index=file, episode_index=record["episode_index"], video_key=camera
        )

    episodes = [_episode(record, file_of(data, record, "data"), {}) for record in records]
    for camera in cameras:
        prefix, ranges = f"videos/{camera}", list[VideoRange]()
        for record, episode in zip(records, episodes, strict=True):
            file, start = file_of(video, record, prefix, camera), record.get(f"{prefix}/from_timestamp")
            if start is None:
                start = ranges[-1].end if ranges and ranges[-1].file == file else 0.0
            end = record.get(f"{prefix}/to_timestamp") or float(start or 0) + episode.length / float(info["fps"])
            ranges.append(VideoRange(file, float(start or 0), float(end)))
        files = sorted(filter(video.pattern(camera).fullmatch, store.names))
        for episode, video_range in zip(episodes, repaired_ranges(ranges, files, float(info["fps"])), strict=True):
            episode.videos[camera] = video_range
    return episodes


def _episode(record: dict[str, Any], data_file: str, videos: dict[str, VideoRange]) -> Episode:
    tasks = record.get("tasks") or []
    texts = tuple(str(task) for task in (tasks if isinstance(tasks, list) else [tasks]))
    extras = {key: value for key, value in record.items() if not LAYOUT_COLUMNS.fullmatch(key)}
    length = int(record.get("length") or 0)
    if not 0 <= length <= LIMITS["total_frames"] or not 0 <= int(record["episode_index"]) < 2**62:
        raise ValueError(f"episode {record['episode_index']} of {length} frames is past the limits")
    return Episode(int(record["episode_index"]), length, texts, data_file, videos, extras)


def _each_once(episodes: list[Episode]) -> list[Episode]:
    """A resumed recording can list an episode again. The later entry describes the files."""
    by_index: dict[int, Episode] = {}
    for episode in episodes:
        earlier = by_index.get(episode.index, episode)
        by_index[episode.index] = (
            replace(episode, extras=earlier.extras | episode.extras) if earlier.extras else episode
        )
    return [by_index[index] for index in sorted(by_index)]


def _tasks(store: Store, is_v3: bool) -> dict[int, str]:
    if "meta/tasks.parquet" in store.names and (is_v3 or "meta/tasks.jsonl" not in store.names):
        table = store.table("meta/tasks.parquet")
        texts = [field.name for field in table.schema if dtype_name(field.type) == "string"]
        if not texts:
            raise ValueError("meta/tasks.parquet has no column of text")
        text = next((name for name in ("task", "__index_level_0__") if name in texts), texts[0])
        indices = table["task_index"].to_pylist() if "task_index" in table.column_names else range(len(table))
        pairs = list(zip(indices, table[text].to_pylist(), strict=True))
    elif "meta/tasks.jsonl" in store.names:
        pairs = [(record["task_index"], record["task"]) for record in store.json_lines("meta/tasks.jsonl")]
    else:
        pairs = []
    tasks: dict[int, str] = {}
    for index, task in pairs:
        if tasks.setdefault(int(index), str(task or "")) != str(task or ""):
            raise ValueError(f"task_index {index} has two texts")
    return dict(sorted(tasks.items()))
