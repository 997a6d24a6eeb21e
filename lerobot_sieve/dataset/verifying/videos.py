"""Check that each video holds its episodes' frames and no others, each where the reader will look for it."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from lerobot_sieve.dataset.verifying.listing import CameraFile, Listing
from lerobot_sieve.dataset.verifying.rows import TOLERANCE_SECONDS
from lerobot_sieve.support.errors import SieveError
from lerobot_sieve.support.progress import track
from lerobot_sieve.support.threads import thread_map
from lerobot_sieve.video.damage import leading_frame_times
from lerobot_sieve.video.survey import Survey, survey


def video_problems(listing: Listing) -> Iterator[str]:
    """Nothing is decoded here."""
    files = [file for camera in listing.video_keys for file in listing.camera_files(camera)]
    problems = thread_map(partial(_problem, listing), files)
    yield from filter(None, track(problems, "Checking videos", len(files)))


def _problem(listing: Listing, file: CameraFile) -> str | None:
    try:
        path = listing.store.path(file.name)
        video = survey(path)
        return (
            _size_problem(listing, file, video)
            or _timing_problem(listing, file, video.times)
            or _range_problem(listing, file)
            or _seeking_problem(listing, file, path)
        )
    except SieveError as error:
        return f"{error}."


def _size_problem(listing: Listing, file: CameraFile, video: Survey) -> str | None:
    shape = listing.features[file.camera].shape
    if [video.height, video.width] in (shape[:2], shape[1:]):
        return None
    return f"{file.name} is {video.width}x{video.height}, but {file.camera} is declared as {shape}."


def _timing_problem(listing: Listing, file: CameraFile, shown: np.ndarray) -> str | None:
    by_episode = []
    for episode, start in zip(file.episodes, file.starts, strict=True):
        timestamps = (np.arange(episode["length"]) / listing.info["fps"]).astype(np.float32)
        by_episode.append(start + timestamps.astype(float))
    asked = np.sort(np.concatenate(by_episode))
    if len(shown) != len(asked):
        return f"{file.name} has {len(shown)} frames, but its episodes have {len(asked)} rows."
    is_near = np.abs(shown.astype(np.float32) - asked.astype(np.float32)) < TOLERANCE_SECONDS
    if is_near.all():
        return None
    frame = is_near.argmin()
    return (
        f"{file.name}: frame {frame} is shown at {shown[frame]:.4f} s, but will be asked for at {asked[frame]:.4f} s."
    )


def _range_problem(listing: Listing, file: CameraFile) -> str | None:
    if not listing.is_v3:
        return None
    for episode, start in zip(file.episodes, file.starts, strict=True):
        frames = (episode[f"videos/{file.camera}/to_timestamp"] - start) * listing.info["fps"]
        if abs(frames - episode["length"]) > 0.5:
            return f"{file.name}: the time range of episode {episode['episode_index']} does not fit its length."
    return None


def _seeking_problem(listing: Listing, file: CameraFile, path: Path) -> str | None:
    if listing.features[file.camera].is_depth_map:
        return None  # lerobot writes depth with open GOPs, and always reads it with PyAV, which copes.
    leading = leading_frame_times(path)
    if not len(leading):
        return None
    return (
        f"{file.name} has open GOPs, so torchcodec, lerobot's usual decoder, cannot seek to {len(leading)} of its "
        f"frames, the first at {leading[0]:.2f} s."
    )
