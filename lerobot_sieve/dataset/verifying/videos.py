"""Check that each video holds its episodes' frames where the reader will look, and only the others that they need."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from lerobot_sieve.dataset.verifying.listing import CameraFile, Info, Listing
from lerobot_sieve.dataset.verifying.rows import TOLERANCE_SECONDS
from lerobot_sieve.support.errors import SieveError
from lerobot_sieve.support.progress import track
from lerobot_sieve.support.threads import thread_map
from lerobot_sieve.video.damage import leading_frame_times
from lerobot_sieve.video.survey import Survey, survey


def video_problems(listing: Listing) -> Iterator[str]:
    """At most one for each video. Nothing is decoded here."""
    files = []
    for camera in listing.info.video_keys:
        files += listing.camera_files(camera)
    problems = thread_map(partial(_first_problem, listing), files)
    yield from filter(None, track(problems, "Checking videos", len(files)))


def _first_problem(listing: Listing, file: CameraFile) -> str | None:
    info = listing.info
    try:
        path = listing.store.path(file.name)
        video = survey(path)
        return (
            _size_problem(info, file, video)
            or _timing_problem(info, file, _without_spare_frames(info, file, video))
            or _range_problem(info, file)
            or _seeking_problem(info, file, path)
        )
    except SieveError as error:
        return f"{error}."


def _size_problem(info: Info, file: CameraFile, video: Survey) -> str | None:
    if info.declares_size(file.camera, video.height, video.width):
        return None
    shape = info.features[file.camera].shape
    return f"{file.name} is {video.width}x{video.height}, but {file.camera} is declared as {shape}."


def _without_spare_frames(info: Info, file: CameraFile, video: Survey) -> np.ndarray:
    """The times of the frames, less those that no row shows but that an episode's frames cannot be copied without."""
    if not info.is_v3:
        return video.times
    all_frames = range(len(video.times))
    is_spare = np.zeros(len(all_frames), bool)
    is_shown = np.zeros(len(all_frames), bool)
    for episode, start in zip(file.episodes, file.starts, strict=True):
        first = round(start * info.fps)
        frames = all_frames[first : first + episode.length]
        copied = video.cut_points.around(frames, within=all_frames) or frames
        is_spare[copied.start : copied.stop] = True
        is_shown[frames.start : frames.stop] = True
    return video.times[is_shown | ~is_spare]


def _timing_problem(info: Info, file: CameraFile, shown: np.ndarray) -> str | None:
    asked = _times_asked_for(file, info.fps)
    if len(shown) != len(asked):
        return f"{file.name} has {len(shown)} frames, but its episodes have {len(asked)} rows."
    gaps = np.abs(shown.astype(np.float32) - asked.astype(np.float32))  # lerobot compares them in float32.
    is_near = gaps < TOLERANCE_SECONDS
    if is_near.all():
        return None
    frame = is_near.argmin()
    return (
        f"{file.name}: frame {frame} is shown at {shown[frame]:.4f} s, but will be asked for at {asked[frame]:.4f} s."
    )


def _times_asked_for(file: CameraFile, fps: float) -> np.ndarray:
    """Ascending. For each row, lerobot asks for its episode's start plus its float32 timestamp."""
    by_episode = []
    for episode, start in zip(file.episodes, file.starts, strict=True):
        timestamps = (np.arange(episode.length) / fps).astype(np.float32)
        by_episode.append(start + timestamps.astype(float))
    return np.sort(np.concatenate(by_episode))


def _range_problem(info: Info, file: CameraFile) -> str | None:
    if not info.is_v3:
        return None
    for episode, span in zip(file.episodes, file.spans, strict=True):
        if span.end is None:
            return f"{file.name}: the time range of episode {episode.index} has no end."
        frame_count = (span.end - span.start) * info.fps
        if abs(frame_count - episode.length) > 0.5:
            return f"{file.name}: the time range of episode {episode.index} does not fit its length."
    return None


def _seeking_problem(info: Info, file: CameraFile, path: Path) -> str | None:
    if info.features[file.camera].is_depth_map:
        return None  # lerobot writes depth with open GOPs, and always reads it with PyAV, which copes.
    leading = leading_frame_times(path)
    if not len(leading):
        return None
    return (
        f"{file.name} has open GOPs, so torchcodec, lerobot's usual decoder, cannot seek to {len(leading)} of its "
        f"frames, the first at {leading[0]:.2f} s."
    )
