"""Open a LeRobot v2.0, v2.1 or v3.0 dataset from its metadata alone."""

from collections.abc import Iterator
from contextlib import contextmanager

from lerobot_sieve.dataset.columns import STANDARD_COLUMNS, dtype_name
from lerobot_sieve.dataset.episodes import Dataset
from lerobot_sieve.dataset.features import Feature, Features
from lerobot_sieve.dataset.modality import value_groups
from lerobot_sieve.dataset.paths import V2_DATA, V2_VIDEO, V3_DATA, V3_VIDEO
from lerobot_sieve.dataset.reading.episode_lists import MAX_FRAMES, FileLayout, v2_episodes, v3_episodes
from lerobot_sieve.dataset.stores.folder import Store, check_name
from lerobot_sieve.dataset.templates import Template
from lerobot_sieve.support.errors import MALFORMED_VALUE_ERRORS, SieveError
from lerobot_sieve.support.json_types import JsonObject
from lerobot_sieve.support.progress import say

# These are far past any real dataset. They are there so that a wrong number is refused before it fills the memory.
LIMITS = {"total_episodes": 10**7, "total_frames": MAX_FRAMES, "fps": 1000}
MAX_VALUES_PER_FRAME = 2**27
USUAL_CHUNK_SIZE = 1000  # lerobot's default.


def open_lerobot(store: Store) -> Dataset:
    if "meta/info.json" not in store.names:
        raise SieveError(f"{store.origin.name} has no meta/info.json. Point at the top folder of a LeRobot dataset.")
    with _malformed("meta/info.json"):
        info = store.json("meta/info.json")
        is_v3 = _major_version(info) == 3
        declared = _declared_features(info)
        fps = _checked_fps(info)
        data_template = Template(check_name(info.get("data_path") or (V3_DATA if is_v3 else V2_DATA)))
        video_template = Template(check_name(info.get("video_path") or (V3_VIDEO if is_v3 else V2_VIDEO)))
        chunk_size = int(info.get("chunks_size") or USUAL_CHUNK_SIZE)

    features = {name: feature for name, feature in declared.items() if name not in STANDARD_COLUMNS}
    features = _without_unfilmed_cameras(features, video_template, store)
    cameras = [name for name, feature in features.items() if feature.dtype == "video"]
    layout = FileLayout(data_template, video_template, cameras, chunk_size)
    with _malformed("The episode list in meta/"):
        episodes = v3_episodes(store, layout, fps) if is_v3 else v2_episodes(store, layout)
    if not episodes:
        raise SieveError(f"{store.origin.name} lists no episodes in meta/. If recording was cut short, finalize it.")
    with _malformed("The task list in meta/"):
        tasks = _tasks(store, is_v3)
    with _malformed("meta/modality.json"):
        modality = _modality(store)
    return Dataset(
        store=store,
        fps=fps,
        features=features,
        tasks=tasks,
        episodes=episodes,
        info=info,
        modality=modality,
        data_template=data_template if is_v3 else None,
        listed=episodes,
        standard_features={name: declared[name] for name in STANDARD_COLUMNS if name in declared},
    )


@contextmanager
def _malformed(what: str) -> Iterator[None]:
    """The readers below trust the form of what they read. Where they trip on it, this names the file."""
    remedy = "Repair it, or download it again."
    try:
        yield
    except KeyError as error:
        raise SieveError(f"{what} is malformed: it lacks {error}. {remedy}") from error
    except MALFORMED_VALUE_ERRORS as error:
        raise SieveError(f"{what} is malformed: {error}. {remedy}") from error


def _major_version(info: JsonObject) -> int:
    version = str(info["codebase_version"])
    major = version.lstrip("v")[:1]
    is_parquet = info.get("storage_format") in (None, "lerobot", "parquet")
    if major not in ("2", "3") or not is_parquet:
        raise SieveError(
            f"meta/info.json: only LeRobot v2.0, v2.1 and v3.0 in parquet can be read. Convert this {version}."
        )
    return int(major)


def _checked_fps(info: JsonObject) -> float:
    """A whole number stays an int, as lerobot writes it."""
    for key, limit in LIMITS.items():
        if float(info.get(key) or 0) > limit:
            raise SieveError(f"meta/info.json: {key} is {info[key]}, past the limit of {limit:,}. Correct it.")
    fps = float(info["fps"])
    if not fps > 0:
        raise SieveError(f"meta/info.json: fps is {info['fps']}. Set it to the rate of the recording.")
    return int(fps) if fps.is_integer() else fps


def _declared_features(info: JsonObject) -> Features:
    features = {}
    for name, declared in info["features"].items():
        feature = Feature.from_json(declared)
        if abs(feature.width) > MAX_VALUES_PER_FRAME:
            raise SieveError(f"meta/info.json: {name} is past the limit of {MAX_VALUES_PER_FRAME:,} values a frame.")
        features[check_name(name)] = feature
    return features


def _without_unfilmed_cameras(features: Features, video_template: Template, store: Store) -> Features:
    kept = {}
    for name, feature in features.items():
        if feature.dtype == "video" and not any(map(video_template.pattern(name).fullmatch, store.names)):
            say(f"Leaving out the camera {name}: it is declared but has no files.")
        else:
            kept[name] = feature
    return kept


def _modality(store: Store) -> JsonObject:
    if "meta/modality.json" not in store.names:
        return {}
    modality = store.json("meta/modality.json")
    value_groups(modality)  # So that it fails here if it is malformed.
    return modality


def _tasks(store: Store, is_v3: bool) -> dict[int, str]:
    has_table = "meta/tasks.parquet" in store.names
    has_lines = "meta/tasks.jsonl" in store.names
    if has_table and (is_v3 or not has_lines):
        numbered_texts = _tasks_in_table(store)
    elif has_lines:
        numbered_texts = [(line["task_index"], line["task"]) for line in store.json_lines("meta/tasks.jsonl")]
    else:
        return {}
    tasks: dict[int, str] = {}
    for index, stored_text in numbered_texts:
        text = str(stored_text or "")
        if tasks.setdefault(int(index), text) != text:
            raise ValueError(f"task_index {index} has two texts")
    return dict(sorted(tasks.items()))


def _tasks_in_table(store: Store) -> list[tuple[int, str | None]]:
    """lerobot keeps the text as pandas' index, which is stored under one of two names."""
    table = store.table("meta/tasks.parquet")
    text_columns = [field.name for field in table.schema if dtype_name(field.type) == "string"]
    if not text_columns:
        raise ValueError("meta/tasks.parquet has no column of text")
    preferred = [name for name in ("task", "__index_level_0__") if name in text_columns]
    texts = table[(preferred or text_columns)[0]].to_pylist()
    if "task_index" not in table.column_names:
        return list(enumerate(texts))
    return list(zip(table["task_index"].to_pylist(), texts, strict=True))
