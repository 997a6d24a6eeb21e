"""What the page plays: small videos that it holds itself, or else the source's own files."""

import base64
from functools import partial
from itertools import chain
from math import ceil, prod
from pathlib import Path

import numpy as np

from lerobot_sieve.dataset.episodes import Dataset, Episode
from lerobot_sieve.dataset.features import camera_keys
from lerobot_sieve.dataset.joining.parts import every_part
from lerobot_sieve.dataset.stores.folder import Store
from lerobot_sieve.selection.page.attention import Attention
from lerobot_sieve.support.arrays import numbered
from lerobot_sieve.support.cache import Cache
from lerobot_sieve.support.json_types import JsonObject
from lerobot_sieve.video.encode import PREVIEW, encode_preview
from lerobot_sieve.video.footage import Footage
from lerobot_sieve.video.measuring import measured
from lerobot_sieve.video.pictures import shrunk_size

# These were chosen by hand. A preview must be enough to judge a grasp by.
PREVIEW_SIDE = 240  # The shorter one, in pixels.
PREVIEW_FPS = 10  # Or a little more, since it holds every n-th frame.
EPISODES_AT_ONCE = 4
# An episode without a verdict is embedded only while the page is within these, so that a report stays quick to make.
SPARE_CHARACTERS = 8_000_000
SPARE_PIXELS = 10**9  # Decoded from the source. That is 3,250 frames of 640x480.
SPARE_EPISODES = 100
URGENT_PIXELS = 20 * SPARE_PIXELS
MAX_DRIFT_FRAMES = 0.25

INDEX_MARK = "\n"  # Stands for the episode's index in a file's name, as in footage.js.


def embedded_videos(dataset: Dataset, attention: Attention, room: int, cache_dir: Path | None) -> JsonObject:
    """By position, an MP4 file for each camera. In all, they take at most `room` characters."""
    cameras = [camera for camera in camera_keys(dataset.features) if dataset.is_at_hand(camera)]
    stride = max(1, int(dataset.fps / PREVIEW_FPS + 0.01))  # 29.97 counts as 30.
    wanted = _quick_to_decode(dataset, attention, cameras, stride)
    cache = Cache(cache_dir, "pictures")

    files_of: dict[int, dict[str, str]] = {}
    characters = 0
    for first in range(0, len(wanted), EPISODES_AT_ONCE):
        batch = wanted[first : first + EPISODES_AT_ONCE]
        if characters > (room if batch[0] in attention.urgent else min(room, SPARE_CHARACTERS)):
            break
        previews = _previews(dataset.with_episodes([dataset.episodes[at] for at in batch]), cameras, stride, cache)
        for at in batch:
            files = previews[dataset.episodes[at].index]
            characters += sum(map(len, files.values()))
            if characters <= room:
                files_of[at] = files
    return {"stride": stride, "files": files_of}


def _quick_to_decode(dataset: Dataset, attention: Attention, cameras: list[str], stride: int) -> list[int]:
    """The episodes to show, less those that would take the work past its limit."""
    frame_pixels = sum(prod(sorted(dataset.features[camera].shape)[-2:]) for camera in cameras)
    chosen: list[int] = []
    pixels = 0
    for at in attention.shown:
        own_pixels = frame_pixels * ceil(dataset.episodes[at].length / stride)
        if at in attention.urgent:
            fits = pixels + own_pixels <= URGENT_PIXELS
        else:
            fits = pixels + own_pixels <= SPARE_PIXELS and len(chosen) < SPARE_EPISODES
        if fits:
            chosen.append(at)
            pixels += own_pixels
    return chosen


def _previews(dataset: Dataset, cameras: list[str], stride: int, cache: Cache) -> dict[int, dict[str, str]]:
    """By index and camera, in base 64. A camera whose frames do not decode has none."""
    rows_of = {episode.index: np.arange(0, episode.length, stride) for episode in dataset.episodes}
    fps = dataset.fps / stride
    footages = chain.from_iterable(dataset.footage(camera, rows_of) for camera in cameras)
    files = measured(footages, partial(_preview, fps=fps), (PREVIEW, PREVIEW_SIDE, fps), cache)
    previews: dict[int, dict[str, str]] = {index: {} for index in rows_of}
    for camera in cameras:
        for index in rows_of:
            file = next(files)
            if isinstance(file, bytes):
                previews[index][camera] = base64.b64encode(file).decode()
    return previews


def _preview(footage: Footage, fps: float) -> bytes:
    frames = footage.frames(PREVIEW_SIDE)
    first = next(frames)
    width, height = shrunk_size(first.width, first.height, PREVIEW_SIDE)
    return encode_preview(chain([first], frames), height + height % 2, width + width % 2, fps)


def source_videos(dataset: Dataset, indices: list[int]) -> JsonObject:
    """Where each of these episodes lies in each camera's own files."""
    cameras: dict[str, JsonObject | None] = dict.fromkeys(camera_keys(dataset.features))
    episode_of = {episode.index: episode for episode in dataset.listed + dataset.episodes}
    for camera in dataset.video_keys:
        cameras[camera] = _places([episode_of[index] for index in indices], camera, dataset)
    return {"cameras": cameras, "homes": [_home(part.dataset.store) for part in every_part(dataset)]}


def _home(store: Store) -> JsonObject:
    if not store.folders:
        return {"folder": None, "url": None, "repo": None}
    return {"folder": str(store.root), "url": store.root.as_uri(), "repo": store.origin.repo_id}


def _places(episodes: list[Episode], camera: str, dataset: Dataset) -> JsonObject:
    """For each episode: its file, its first frame's time, and that frame's step if it is not 1 / fps.

    The time is None if the file is not here, or its frames are too uneven for a browser to keep in step.
    """
    fps = dataset.fps
    files = []
    starts: list[float | None] = []
    steps = {}
    for at, episode in enumerate(episodes):
        video = episode.videos.get(camera)
        files.append("" if video is None else video.file.replace(f"{dataset.own_index(episode):06d}", INDEX_MARK))
        if video is None or video.shown_at is None:
            starts.append(None)
            continue
        times = video.shown_at[: episode.length]
        if _is_uneven(times, fps):
            starts.append(None)
            continue
        starts.append(round(float(times[0]), 4))
        seconds = float(times[-1] - times[0])
        if abs(seconds * fps - (len(times) - 1)) > MAX_DRIFT_FRAMES:
            steps[at] = seconds / (len(times) - 1)
    return {"files": list(dict.fromkeys(files)), "file": numbered(files).tolist(), "starts": starts, "steps": steps}


def _is_uneven(times: np.ndarray, fps: float) -> bool:
    """Whether some row's frame is more than a row from where even steps would put it."""
    even_times = np.linspace(times[0], times[-1], len(times))
    return bool(np.abs(times - even_times).max() > 1 / fps)
