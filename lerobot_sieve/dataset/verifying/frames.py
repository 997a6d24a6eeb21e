"""Decode the cameras' frames, from videos and from images in the rows."""

import io
from collections.abc import Iterator, Sequence
from functools import partial
from typing import TypeVar

import numpy as np

from lerobot_sieve.dataset.verifying.listing import CameraFile, Listing
from lerobot_sieve.support.errors import SieveError, abridged
from lerobot_sieve.support.progress import track
from lerobot_sieve.support.threads import thread_map
from lerobot_sieve.video.damage import damaged_frame_times

T = TypeVar("T")
# A sample of a camera is at most 5,000 frames: some seconds of work, however large the dataset.
SAMPLED_FILES = 50
SAMPLED_FRAMES = 100


def frame_problems(listing: Listing, sample: bool) -> Iterator[str]:
    """Every frame, or with `sample` the first frames of some of each camera's files."""
    limit = SAMPLED_FRAMES if sample else None
    for camera, feature in listing.features.items():
        if feature.dtype not in ("video", "image"):
            continue
        files = listing.camera_files(camera)
        if sample:
            files = evenly_spaced(files, SAMPLED_FILES)
        if feature.dtype == "video":
            problems = thread_map(partial(_video_problem, listing, limit), files)
        else:
            problems = (_images_problem(listing, limit, file) for file in files)
        yield from filter(None, track(problems, f"Decoding {camera}", len(files)))


def evenly_spaced(items: Sequence[T], count: int) -> list[T]:
    positions = np.linspace(0, len(items) - 1, min(count, len(items)))
    return [items[round(position)] for position in positions]


def _video_problem(listing: Listing, limit: int | None, file: CameraFile) -> str | None:
    try:
        damaged = damaged_frame_times(listing.store.path(file.name), limit)
    except SieveError as error:
        return f"{error}."
    if not len(damaged):
        return None
    order = np.argsort(file.starts)
    half_a_frame = 0.5 / listing.info["fps"]
    started = np.searchsorted(np.sort(file.starts), damaged + half_a_frame)
    episodes = [file.episodes[order[count - 1]]["episode_index"] for count in np.unique(started.clip(min=1))]
    return f"{file.name} is damaged: the frame at {damaged[0]:.2f} s does not decode (episode {abridged(episodes)})."


def _images_problem(listing: Listing, limit: int | None, file: CameraFile) -> str | None:
    try:
        images = listing.store.table(file.name, [file.camera])[file.camera][:limit]
    except SieveError as error:
        return f"{error}."
    faults = thread_map(partial(_image_fault, listing, file.camera), (image.as_py() for image in images))
    by_row = {row: fault for row, fault in enumerate(faults) if fault}
    if not by_row:
        return None
    return f"{file.name}: an image of {file.camera} {by_row[min(by_row)]} (row {abridged(by_row)})."


def _image_fault(listing: Listing, camera: str, stored: dict[str, bytes | str | None] | None) -> str | None:
    from PIL import Image

    if not isinstance(stored, dict) or not (stored.get("bytes") or stored.get("path")):
        return "is missing"
    try:
        data = stored.get("bytes")
        if not isinstance(data, bytes):
            data = listing.store.path(str(stored["path"])).read_bytes()
        Image.open(io.BytesIO(data)).verify()  # Only this reads a PNG's checksums, and it decodes nothing.
        picture = Image.open(io.BytesIO(data))
        picture.load()
    except (SieveError, OSError, SyntaxError, ValueError, IndexError, Image.DecompressionBombError):
        return "does not decode"
    shape = listing.features[camera].shape
    if [picture.height, picture.width] not in (shape[:2], shape[1:]):
        return f"is {picture.width}x{picture.height}, but is declared as {shape}"
    return None
