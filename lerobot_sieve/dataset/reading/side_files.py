"""Which of the files beside a dataset's episodes stay true when episodes are dropped and renumbered.

Nothing can tell a list of episode numbers from any other list of numbers. So a file is copied only if it is known to
describe something else, such as the licence or the rig, and every other is named.
"""

import json
import re
from collections import defaultdict
from collections.abc import Collection
from pathlib import PurePosixPath

from lerobot_sieve.dataset.episodes import Dataset
from lerobot_sieve.support.progress import say

MAX_SIDE_FILE_BYTES = 64 * 2**20
NAMED_FILES_A_FOLDER = 20
REWRITTEN = re.compile(
    r"meta/(episodes/.*\.parquet|info\.json|stats\.json|modality\.json|tasks\.(jsonl|parquet)|episodes(_stats)?\.jsonl)"
    r"|meta/sieve/(recipe\.json|checksums\.json|selection\.parquet)|report\.html|sieve\.svg"
)
NEVER_ABOUT_EPISODES = re.compile(
    r"(licen[cs]e|copying|notice|citation|authors)[\w.-]*|.*\.(urdf|xacro|srdf|stl|obj|dae)", re.IGNORECASE
)
# Rows point into these by a number of their own, which a subset does not change.
VOCABULARIES = re.compile(r"meta/(subtasks|tasks_high_level)\.(parquet|jsonl)")
ABOUT_THE_RIG = re.compile(
    r".*(calib|intrinsic|extrinsic|camera|robot|embodiment|config|motor|joint|sensor|hardware).*\.(json|ya?ml)",
    re.IGNORECASE,
)
MENTIONS_EPISODES = re.compile(rb"episode|frame_index|(?<![a-z])(eps?|demos?|traj\w*|takes?)[_ -]?(\d|id|idx)", re.I)
PRIVATE_CONTENT = re.compile(
    rb"hf_[A-Za-z0-9]{30}|(?<![\w.:/-])/(home|Users|root|mnt|media|tmp|data|scratch|work\w*)/|\b[A-Z]:\\"
)


def carried_files(dataset: Dataset, renumbered: Collection[str] = ()) -> dict[str, bytes]:
    """The files to copy, by name. Every other is named, but for those that the caller has `renumbered`."""
    if not dataset.info:  # A datasets.Dataset has no files.
        return {}
    carried = {}
    left_out = []
    for name in sorted(dataset.store.names - _episode_files(dataset) - set(renumbered)):
        if REWRITTEN.fullmatch(name):
            continue
        content = _content_if_still_true(dataset, name)
        if content is None:
            left_out.append(name)
        else:
            carried[name] = content
    if left_out:
        say(f"Not copied, since they may describe the source's episodes or hold local paths: {_listing(left_out)}.")
    return carried | modality_file(dataset)


def modality_file(dataset: Dataset) -> dict[str, bytes]:
    """By its name, if the dataset has one."""
    if not dataset.modality:
        return {}
    return {"meta/modality.json": json.dumps(_modality_of_present_cameras(dataset), indent=4).encode()}


def _episode_files(dataset: Dataset) -> set[str]:
    episodes = [*dataset.listed, *dataset.episodes]  # Inspection can find an episode's rows in another file.
    videos = {video.file for episode in episodes for video in episode.videos.values()}
    return videos | {episode.data_file for episode in episodes}


def _content_if_still_true(dataset: Dataset, name: str) -> bytes | None:
    is_never_about_episodes = NEVER_ABOUT_EPISODES.fullmatch(PurePosixPath(name).name)
    is_about_the_rig = ABOUT_THE_RIG.fullmatch(name) and not name.startswith(("data/", "videos/", "meta/sieve/"))
    if not (is_never_about_episodes or is_about_the_rig or VOCABULARIES.fullmatch(name)):
        dataset.store.refuse_link_outside(name)
        return None
    path = dataset.store.path(name)
    if path.stat().st_size > MAX_SIDE_FILE_BYTES:
        return None
    content = path.read_bytes()
    if PRIVATE_CONTENT.search(content):
        return None
    if not is_never_about_episodes and MENTIONS_EPISODES.search(name.encode() + b" " + content):
        return None
    if is_about_the_rig and (re.search(r"\d{3}", name) or _may_be_keyed_by_episode(content, len(dataset.listed))):
        return None
    return content


def _may_be_keyed_by_episode(content: bytes, episode_count: int) -> bool:
    import yaml

    try:
        unvisited = [yaml.load(content.expandtabs(), yaml.BaseLoader)]  # JSON is YAML too, once it has no tabs.
    except (yaml.YAMLError, RecursionError):
        return True
    seen = set()  # YAML's aliases can make a cycle.
    while unvisited:
        value = unvisited.pop()
        if not isinstance(value, dict | list) or id(value) in seen:
            continue
        seen.add(id(value))
        if isinstance(value, list) and len(value) == episode_count:
            return True
        if isinstance(value, dict) and any(str(key).isdigit() for key in value):
            return True
        unvisited.extend(value.values() if isinstance(value, dict) else value)
    return False


def _listing(names: list[str]) -> str:
    """Every name, or a count for a top folder that has very many."""
    by_folder = defaultdict(list)
    for name in names:
        by_folder[name.partition("/")[0]].append(name)
    parts = []
    for folder, files in by_folder.items():
        parts += files[:NAMED_FILES_A_FOLDER]
        if len(files) > NAMED_FILES_A_FOLDER:
            parts.append(f"{len(files) - NAMED_FILES_A_FOLDER} more in {folder}/")
    return ", ".join(parts)


def _modality_of_present_cameras(dataset: Dataset) -> dict[str, object]:
    cameras = dataset.modality.get("video")
    if not isinstance(cameras, dict):
        return dataset.modality
    present = {
        name: entry
        for name, entry in cameras.items()
        if isinstance(entry, dict) and (entry.get("original_key") or f"observation.images.{name}") in dataset.features
    }
    return dataset.modality | {"video": present}
