"""Decide which stretch of each episode stays.

1. joints/tolerances.py learns what counts as motion in each of the robot's values.
2. activity.py finds each episode's first and last motion. What lies outside them is a wait.
3. needed_waits.py spares the waits that are part of their task.
4. keyframes.py later fits each cut to the videos. The ranking does not see that, so it is the same for any video.
"""

from dataclasses import astuple, dataclass, field, replace
from functools import cached_property
from math import ceil

import numpy as np

from lerobot_sieve.dataset.episodes import Dataset, Episode
from lerobot_sieve.dataset.reading.motion import Motion
from lerobot_sieve.dataset.takes import Take
from lerobot_sieve.selection.inspecting import Inspected
from lerobot_sieve.selection.settings import SelectSettings
from lerobot_sieve.selection.trimming.activity import Activity, activity_of
from lerobot_sieve.selection.trimming.cues import Wait
from lerobot_sieve.selection.trimming.keyframes import fitted_take
from lerobot_sieve.selection.trimming.needed_waits import needed_waits
from lerobot_sieve.support.cache import Cache, digest

ACTIVITY_VERSION = 1  # Raise it whenever the same motion could get another Activity.
# Nothing is kept before the first motion. On the development pool, an L1 policy succeeded 85% of the time with no lead,
# 83% with 0.1 s, 76% with 0.25 s and 58% with 0.5 s.
STOP_SECONDS = 1.0  # Kept after the last motion, so that a policy learns to stop.
MIN_TRIMMED_SECONDS = 0.2  # Less is no wait, and the episode stays as it was recorded.


@dataclass(frozen=True, kw_only=True)
class SparedWait:
    task: str
    place: str  # "start" or "end".
    reason: str


@dataclass(frozen=True, kw_only=True)
class Trimming:
    whole: Dataset  # As recorded.
    stretches: dict[int, range] = field(default_factory=dict)  # By index, what stays of each episode that is trimmed.
    spared: list[SparedWait] = field(default_factory=list)

    @cached_property
    def takes(self) -> list[Take]:
        episodes = self.whole.episodes
        return [Take(episode, (self.stretches.get(episode.index, range(episode.length)),)) for episode in episodes]

    @cached_property
    def dataset(self) -> Dataset:
        """As if the waits had not been recorded."""
        if not self.stretches:
            return self.whole
        return self.whole.with_episodes([take.as_episode() for take in self.takes])

    def fitted(self, episode: Episode, can_spare_frames: bool = True) -> Take:
        """With its cuts fitted to the videos of those cameras that have been inspected."""
        if episode.index not in self.stretches:
            return Take.whole(episode)
        return fitted_take(episode, self.stretches[episode.index], self.whole.fps, can_spare_frames)

    def trimmed_motion(self, motion: Motion) -> Motion:
        if not self.stretches:
            return motion
        kept = [take.kept(values) for take, values in zip(self.takes, motion.by_episode(motion.values), strict=True)]
        return replace(motion, values=np.concatenate(kept), starts=np.append(0, np.cumsum(self.dataset.lengths)))


def trimmed_as_asked(inspected: Inspected, settings: SelectSettings) -> Trimming:
    if not settings.trims or not inspected.motion.channels:
        return Trimming(whole=inspected.competing)
    return _trim_waits(inspected, settings)


def _trim_waits(inspected: Inspected, settings: SelectSettings) -> Trimming:
    dataset = inspected.competing
    stop_frames = ceil(STOP_SECONDS * dataset.fps)
    min_frames = max(MIN_TRIMMED_SECONDS * dataset.fps, 1)

    starts = {}  # These four are by position.
    stops = {}
    first_waits = {}
    last_waits = {}
    activities = _cached_activities(inspected, Cache(settings.cache_dir, "waits"))
    for at, (episode, activity) in enumerate(zip(dataset.episodes, activities, strict=True)):
        at_work = (activity.first + activity.last) // 2
        if activity.first >= min_frames:
            starts[at] = activity.first
            first_waits[at] = Wait(episode.index, 0, activity.first, at_work)
        if episode.length - (activity.last + stop_frames) >= min_frames:
            stops[at] = activity.last + stop_frames
            last_waits[at] = Wait(episode.index, stops[at], episode.length - 1, at_work)

    spared = []
    for place, waits, cuts in (("start", first_waits, starts), ("end", last_waits, stops)):
        for at, reason in needed_waits(dataset, waits, settings).items():
            del cuts[at]
            spared.append(SparedWait(task=dataset.episodes[at].task, place=place, reason=reason))

    stretches = {}
    for at in sorted(starts.keys() | stops.keys()):
        episode = dataset.episodes[at]
        stretches[episode.index] = range(starts.get(at, 0), stops.get(at, episode.length))
    return Trimming(whole=dataset, stretches=stretches, spared=list(dict.fromkeys(spared)))


def _cached_activities(inspected: Inspected, cache: Cache) -> list[Activity]:
    dataset = inspected.competing
    motion = inspected.motion
    key = digest(ACTIVITY_VERSION, motion.fingerprint, dataset.fps, dataset.robot_type)
    if key not in cache:
        episodes = motion.by_episode(motion.values)
        found = [astuple(activity_of(values, inspected.tolerances, dataset.fps)) for values in episodes]
        cache.update([(key, np.array(found, np.int64).tobytes())])
    stored = np.frombuffer(cache[key], np.int64).reshape(len(dataset.episodes), -1)
    return [Activity(*frames) for frames in stored.tolist()]
