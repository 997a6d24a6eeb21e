"""See whether a wait ends when something in view changes, as when a goal appears or a conveyor brings an object.

The picture at the wait's end is compared with those just before it, in the time that a person takes to react, and with
earlier ones. There is a cue if something is still moving, or if something has just appeared. It is no cue if
something large has just left: that is a hand resetting the scene.

A camera that rides on the robot also sees the operator take hold of it, so it is believed only about long waits.
"""

from dataclasses import dataclass
from enum import Enum
from math import ceil

import numpy as np

from lerobot_sieve.dataset.episodes import Dataset
from lerobot_sieve.dataset.features import colour_cameras
from lerobot_sieve.dataset.reading.inspect_videos import inspect_videos
from lerobot_sieve.selection.trimming.changes import Changes, changes_until_last
from lerobot_sieve.support.cache import Cache
from lerobot_sieve.support.settings import Running
from lerobot_sieve.video.footage import Footage, pictures_of
from lerobot_sieve.video.measuring import measured

CUES_VERSION = 1  # Raise it whenever the same frames could get another answer.
REACTION_SECONDS = 1.0
EARLIER_PICTURES = 6
RECENT_PICTURES = 4  # Evenly spaced over the reaction time.
SHORT_SIDE = 128  # In pixels.
MIN_CHANGED_PIXELS = 8  # At 64 px, a robot at rest flickers by up to 6, and a goal 4 cm wide covers 16.
MIN_HAND_SHARE = 0.02  # Of the picture.
MIN_LEAVING_EDGE_RATIO = 1.5  # An outline is sharper in the picture that has the thing than in the one that lacks it.
MIN_RIDING_SHARE = 0.5  # Of the picture, which changes once the robot works. Wrist cameras show 0.56 and more.
MIN_SECONDS_IF_RIDING = 2.0


@dataclass(frozen=True, slots=True)
class Wait:
    episode: int  # Its index.
    start: int
    end: int  # The last frame in which the robot has not visibly moved.
    at_work: int  # A frame in the middle of the robot's motion.


class Sight(bytes, Enum):
    """What one camera shows of one wait."""

    NO_CUE = b"no cue"
    CUE = b"cue"
    CUE_WHILE_RIDING = b"cue while riding"


def end_at_cues(dataset: Dataset, waits: list[Wait], running: Running) -> list[bool]:
    """Whether any colour camera shows a cue, for each of these waits. No two may be of one episode."""
    rows_of = {wait.episode: _rows_to_compare(wait, dataset.fps) for wait in waits}
    sights: dict[int, set[Sight]] = {wait.episode: set() for wait in waits}
    videos = Cache(running.cache_dir, "videos")
    answers = Cache(running.cache_dir, "waits")
    for camera in colour_cameras(dataset.features) if waits else ():
        # From the Hub, this downloads the files. Damage is left for the steps that need the frames to report.
        filmed = inspect_videos(dataset.only(rows_of), [camera], videos)
        found = measured(filmed.footage(camera, rows_of), _sight, CUES_VERSION, answers, running.engine)
        for episode, sight in zip(filmed.episodes, found, strict=True):
            if isinstance(sight, bytes):
                sights[episode.index].add(Sight(sight))
    return [_is_cued(wait, sights[wait.episode], dataset.fps) for wait in waits]


def _is_cued(wait: Wait, sights: set[Sight], fps: float) -> bool:
    is_long = wait.end - wait.start >= MIN_SECONDS_IF_RIDING * fps
    return Sight.CUE in sights or (is_long and Sight.CUE_WHILE_RIDING in sights)


def _rows_to_compare(wait: Wait, fps: float) -> np.ndarray:
    """The earlier rows, the recent ones, the one at work, and the wait's last."""
    reaction = min(ceil(REACTION_SECONDS * fps), ceil((wait.end - wait.start) / 2))
    earlier = np.linspace(wait.start, wait.end - reaction, EARLIER_PICTURES)
    recent = np.linspace(wait.end - reaction, wait.end, RECENT_PICTURES, endpoint=False)
    return np.concatenate([earlier, recent, [wait.at_work, wait.end]]).astype(int)


def _sight(footage: Footage) -> Sight:
    changes = changes_until_last(pictures_of(footage, SHORT_SIDE))
    earlier, recent, at_work = np.split(changes.differs, [EARLIER_PICTURES, -1])
    recent_areas = recent.sum(axis=(1, 2))
    is_still_moving = recent_areas[-1] >= MIN_CHANGED_PIXELS
    has_just_changed = earlier.all(axis=0).sum() >= MIN_CHANGED_PIXELS
    most_unlike = EARLIER_PICTURES + int(recent_areas.argmax())
    if is_still_moving or (has_just_changed and not _has_hand_left(changes, most_unlike)):
        return Sight.CUE_WHILE_RIDING if at_work.mean() >= MIN_RIDING_SHARE else Sight.CUE
    return Sight.NO_CUE


def _has_hand_left(changes: Changes, picture: int) -> bool:
    if changes.differs[picture].mean() < MIN_HAND_SHARE:
        return False
    outline = changes.outline(picture)
    return bool(changes.edges[picture][outline].sum() >= MIN_LEAVING_EDGE_RATIO * changes.edges[-1][outline].sum())
