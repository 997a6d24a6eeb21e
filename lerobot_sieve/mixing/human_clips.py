"""The human side of a mix: each mined episode's windows become clips, at the robot's rate and with its fingers."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from lerobot_sieve.dataset.episodes import Dataset
from lerobot_sieve.hands.recordings import Corpus, LeftOut, Recording
from lerobot_sieve.hands.tracks import Tracks, frames_at, tracks_of
from lerobot_sieve.mixing.clips import frame_quality, merged_clips
from lerobot_sieve.mixing.mined_episodes import REMEDY, MinedEpisode
from lerobot_sieve.mixing.robot import RobotSide
from lerobot_sieve.mixing.shared import SharedValues
from lerobot_sieve.support.errors import SieveError
from lerobot_sieve.support.progress import say, track


@dataclass(frozen=True, kw_only=True)
class HumanClip:
    source: str  # The name of its human episode.
    frames: np.ndarray  # (rows,): that episode's frame for each row.
    instruction: str
    robot_task: str  # The task that it is filed under: that of the query which its best window matched.
    shared: SharedValues
    quality: np.ndarray  # (rows,)


def human_clips(human: Corpus, episodes: dict[str, MinedEpisode], robot: RobotSide, chunk_size: int) -> list[HumanClip]:
    """Raises SieveError if an episode is not the one that was mined, or if none gives a clip."""
    clips: list[HumanClip] = []
    for recording in track(human.read(episodes), "Reading the human clips", len(episodes)):
        if isinstance(recording, LeftOut):
            raise SieveError(f"The human episode {recording.name} is {recording.reason}. {REMEDY}")
        mined = episodes[recording.name]
        if not mined.describes(recording):
            raise SieveError(f"The human episode {recording.name} is not the one that was mined. {REMEDY}")
        clips.extend(_clips_of(recording, mined, robot, chunk_size))

    unused = episodes.keys() - {clip.source for clip in clips}
    if unused:
        say(
            f"Leaving out {len(unused)} human episodes that do not show all the robot's hands for a chunk of "
            f"{chunk_size} frames."
        )
    if not clips:
        raise SieveError(f"No mined clip shows all the robot's hands for {chunk_size} frames. Lower --chunk_size.")
    return _under_known_tasks(clips, robot.dataset)


def _clips_of(recording: Recording, mined: MinedEpisode, robot: RobotSide, chunk_size: int) -> Iterator[HumanClip]:
    fps = robot.dataset.fps
    tracks = tracks_of(recording, fps, smooth=False)
    shared = SharedValues.of(tracks, robot.fingers)
    is_usable = _is_tracked(tracks, robot.fingers) & shared.is_finite
    source_frames = np.rint(frames_at(mined.length, recording.fps, fps)).astype(int)

    # The windows, at the robot's rate.
    rows_per_frame = fps / recording.fps
    starts = np.rint(mined.window_starts * rows_per_frame).astype(int)
    lengths = np.rint(mined.window_lengths * rows_per_frame).astype(int).clip(1)
    ends = starts + lengths

    for clip in merged_clips(starts, ends, is_usable, chunk_size):
        rows = slice(*clip)
        overlaps = (starts < rows.stop) & (ends > rows.start)
        weights = mined.weights[overlaps]
        yield HumanClip(
            source=recording.name,
            frames=source_frames[rows],
            instruction=recording.instruction,
            robot_task=str(mined.robot_tasks[overlaps][weights.argmax()]),
            shared=shared[rows],
            quality=frame_quality(starts[overlaps], ends[overlaps], weights, clip),
        )


def _is_tracked(tracks: Tracks, fingers: np.ndarray) -> np.ndarray:
    """(rows,): whether all these fingers are tracked in the row and in the next, which its action needs."""
    has_the_fingers = tracks.fingers[fingers].all()
    is_valid = tracks.is_valid[:, fingers.any(1)].all(1) & has_the_fingers
    is_next_valid = np.append(is_valid[1:], False)
    return is_valid & is_next_valid


def _under_known_tasks(clips: list[HumanClip], robot: Dataset) -> list[HumanClip]:
    """A clip that matched a task which this dataset lacks goes under its first."""
    tasks = {episode.task for episode in robot.episodes}
    filed = []
    for clip in clips:
        if clip.robot_task in tasks:
            filed.append(clip)
        else:
            filed.append(replace(clip, robot_task=robot.episodes[0].task))
    return filed
