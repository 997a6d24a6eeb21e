"""Decode the cameras' frames, from videos and from images in the rows."""

import io
from collections.abc import Iterator
from functools import partial

import numpy as np

from lerobot_sieve.dataset.features import camera_keys
from lerobot_sieve.dataset.verifying.listing import CameraFile, Listing
from lerobot_sieve.support.arrays import evenly
from lerobot_sieve.support.errors import SieveError, abridged
from lerobot_sieve.support.progress import track
from lerobot_sieve.support.threads import thread_map
from lerobot_sieve.video.damage import damaged_frame_times

# A sample of a camera is at most 5,000 frames: some seconds of work, however large the dataset.
SAMPLED_FILES = 50
SAMPLED_FRAMES = 100


def frame_problems(listing: Listing, sample: bool) -> Iterator[str]:
    """Every frame, or with `sample` the first frames of some of each camera's files."""
    for camera in camera_keys(listing.info.features):
        files = listing.camera_files(camera)
        frame_limit = None
        if sample:
            files = [files[at] for at in evenly(len(files), SAMPLED_FILES)]
            frame_limit = SAMPLED_FRAMES
        if camera in listing.info.video_keys:
            problems = thread_map(partial(_video_problem, listing, frame_limit), files)
        else:  # The threads share out each file's images instead.
            problems = map(partial(_images_problem, listing, frame_limit), files)
        yield from filter(None, track(problems, f"Decoding {camera}", len(files)))


def _video_problem(listing: Listing, frame_limit: int | None, file: CameraFile) -> str | None:
    try:
        damaged = damaged_frame_times(listing.store.path(file.name), frame_limit)
    except SieveError as error:
        return f"{error}."
    if not len(damaged):
        return None
    episodes = _episodes_shown_at(damaged, file, listing.info.fps)
    return f"{file.name} is damaged: the frame at {damaged[0]:.2f} s does not decode (episode {abridged(episodes)})."


def _episodes_shown_at(times: np.ndarray, file: CameraFile, fps: float) -> list[int]:
    """A time before the first episode counts as that episode's."""
    by_start = np.argsort(file.starts)
    half_a_frame = 0.5 / fps
    started_counts = np.searchsorted(np.sort(file.starts), times + half_a_frame)
    last_started = np.unique(started_counts.clip(min=1) - 1)
    return [file.episodes[at].index for at in by_start[last_started]]


def _images_problem(listing: Listing, frame_limit: int | None, file: CameraFile) -> str | None:
    try:
        table = listing.store.table(file.name, [file.camera])
    except SieveError as error:
        return f"{error}."
    images = (image.as_py() for image in table[file.camera][:frame_limit])
    complaints = thread_map(partial(_image_complaint, listing, file.camera), images)
    by_row = {row: complaint for row, complaint in enumerate(complaints) if complaint}
    if not by_row:
        return None
    first_complaint = by_row[min(by_row)]
    return f"{file.name}: an image of {file.camera} {first_complaint} (row {abridged(by_row)})."


def _image_complaint(listing: Listing, camera: str, stored: object) -> str | None:
    """`stored` should hold the image's `bytes`, or its `path`."""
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
    if listing.info.declares_size(camera, picture.height, picture.width):
        return None
    return f"is {picture.width}x{picture.height}, but is declared as {listing.info.features[camera].shape}"
