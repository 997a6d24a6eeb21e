"""Before any long work, find the frame of every row, and name the episodes that lack one or have a damaged one."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property

import numpy as np

from lerobot_sieve.dataset.episodes import SOURCE_INDEX_FIELD, Dataset, Episode
from lerobot_sieve.dataset.joining import agreement
from lerobot_sieve.dataset.joining.parts import Joined, parts_of
from lerobot_sieve.dataset.reading.frame_matching import Claim, FrameMatcher, Match, OffByOne
from lerobot_sieve.dataset.reading.inspect_rows import with_row_times
from lerobot_sieve.dataset.reading.true_features import with_picture_shape
from lerobot_sieve.support.arrays import consecutive
from lerobot_sieve.support.cache import Cache
from lerobot_sieve.support.errors import SieveError, abridged
from lerobot_sieve.support.progress import about, say, track
from lerobot_sieve.video.cut_points import Reel
from lerobot_sieve.video.survey import Survey, survey, survey_key

# A recorder's habit is judged on this many files, spread over the whole dataset whichever episodes are asked for.
HABIT_FILES = 8
# An encoder that drops a frame now and then leaves most episodes whole, and a recorder's slip leaves next to none.
HABIT_SHARE = 0.75


def inspect_videos(dataset: Dataset, cameras: Iterable[str], cache: Cache | None = None) -> Dataset:
    """The dataset with a frame for each row of these cameras, less the episodes for which there is not.

    Its rows must have been inspected. `cache` spares reading the files again on another run.
    """
    new_cameras = [key for key in cameras if key in dataset.video_keys and key not in dataset.inspected_cameras]
    if isinstance(dataset, Joined):
        return _inspect_each_source(dataset, new_cameras, cache)
    episodes = {episode.index: episode for episode in dataset.episodes}
    features = dict(dataset.features)
    problems: dict[int, list[str]] = defaultdict(list)
    for camera in new_cameras:
        inspection = CameraInspection(dataset, camera, cache)
        features[camera] = with_picture_shape(features[camera], *inspection.usual_size)
        for episode in dataset.episodes:
            try:
                episodes[episode.index] = inspection.with_frames(episodes[episode.index])
            except SieveError as error:
                problems[episode.index].append(str(error))

    inspected = dataset.inspected_cameras.union(new_cameras)
    for camera in set(dataset.video_keys) - inspected:  # The listing tells this much without a download.
        for episode in dataset.episodes:
            if episode.videos[camera].file not in dataset.store.names:
                problems[episode.index].append(f"{episode.videos[camera].file} is missing")

    shortened = [old.index for old in dataset.episodes if episodes[old.index].length < old.length]
    if shortened:
        say(f"The recorder wrote no frame for the last row, so that row is left out of episode {abridged(shortened)}.")
    dataset = replace(dataset, features=features, episodes=list(episodes.values()), inspected_cameras=inspected)
    return dataset.without({index: "\n".join(found) for index, found in problems.items()})


def _inspect_each_source(whole: Joined, cameras: list[str], cache: Cache | None) -> Joined:
    parts = []
    for part in parts_of(whole):
        with about(part.name):
            parts.append(part.holding(inspect_videos(part.dataset, map(part.own_key, cameras), cache)))
    filmed = [part for part in parts if part.dataset.episodes]
    features = dict(whole.features)
    if filmed:
        # Only now are the true sizes known, where the metadata of all sources gave the same.
        agreement.refuse([found for found in agreement.of_pictures(filmed) if found.heading in cameras], filmed)
        features |= {camera: filmed[0].features[camera] for camera in cameras}
    whole = replace(whole, features=features, inspected_cameras=whole.inspected_cameras.union(cameras))
    return whole.with_findings_of(parts)


class CameraInspection:
    """One camera's files, each read once, with the frames of every episode that they hold."""

    def __init__(self, dataset: Dataset, camera: str, cache: Cache | None) -> None:
        self.dataset = dataset
        self.camera = camera
        self._cache = cache
        self._surveys: dict[str, Survey] = {}
        self._unreadable: dict[str, str] = {}
        self._matches: dict[int, Match] = {}
        self._is_shown: dict[str, np.ndarray] = {}  # By file: whether some episode's row shows each frame.
        self._listed_in: dict[str, list[Episode]] = defaultdict(list)
        for episode in dataset.listed:
            self._listed_in[self._file_of(episode)].append(episode)
        self._read({self._file_of(episode) for episode in dataset.episodes})
        self.usual_size = self._usual_size()

    def with_frames(self, episode: Episode) -> Episode:
        """Raises SieveError if the episode is broken."""
        file = self._file_of(episode)
        if file in self._unreadable:
            raise SieveError(self._unreadable[file])
        video = self._surveys[file]
        match = self._matches[episode.index]
        if match.problem and not (match.off_by_one and match.off_by_one is self._habit):
            raise SieveError(f"{file} {match.problem}")
        if (video.height, video.width) != self.usual_size:
            height, width = self.usual_size
            raise SieveError(
                f"{file} is {video.width}x{video.height}, but the camera's other files are {width}x{height}"
            )
        shown_at = video.times[match.frames]
        damaged_at = shown_at[video.is_damaged[match.frames]]
        if len(damaged_at):
            raise SieveError(f"{file} is damaged at {damaged_at[0]:.2f} s")
        reel = self._reel_of(episode, match.frames)
        located = replace(episode.videos[self.camera], shown_at=shown_at, codec=video.codec, lead=video.lead, reel=reel)
        episode = replace(episode, videos=episode.videos | {self.camera: located})
        return episode.without_last_row() if len(shown_at) < episode.length else episode

    def _reel_of(self, episode: Episode, frames_of_rows: np.ndarray) -> Reel | None:
        """Only an episode that we wrote has spare frames. Around any other, they may be those of a deleted one."""
        frames = consecutive(frames_of_rows)
        if frames is None:
            return None
        file = self._file_of(episode)
        video = self._surveys[file]
        if SOURCE_INDEX_FIELD in episode.extras:
            with_spares = video.cut_points.around(frames, within=range(len(video.times))) or frames
            if self._is_shown[file][with_spares.start : with_spares.stop].sum() == len(frames):
                frames = with_spares
        return Reel(video.times, video.cut_points, frames)

    @cached_property
    def _habit(self) -> OffByOne | None:
        files = sorted(self._listed_in)
        sample = {files[at] for at in np.linspace(0, len(files) - 1, HABIT_FILES).astype(int)}
        self._read(sample)
        sampled = [episode.index for file in sample for episode in self._listed_in[file]]
        slips = Counter(self._matches[index].off_by_one for index in sampled if index in self._matches)
        for slip in OffByOne:
            if slips[slip] >= max(2, HABIT_SHARE * slips.total()):
                return slip
        return None

    def _file_of(self, episode: Episode) -> str:
        return episode.videos[self.camera].file

    def _usual_size(self) -> tuple[int, int]:
        videos = [self._surveys.get(self._file_of(episode)) for episode in self.dataset.episodes]
        sizes = Counter((video.height, video.width) for video in videos if video is not None)
        return max(sizes, key=sizes.__getitem__, default=(0, 0))

    def _read(self, files: set[str]) -> None:
        new_files = sorted(files - self._surveys.keys() - self._unreadable.keys())
        self._survey(new_files)
        readable = [file for file in new_files if file in self._surveys]
        # Where an episode ends depends on its neighbours in the file, whether or not they were asked for.
        timed = with_row_times(self.dataset, [episode for file in readable for episode in self._listed_in[file]])
        for file in readable:
            episodes = [timed[episode.index] for episode in self._listed_in[file]]
            claims = [self._claim_of(episode) for episode in episodes if episode.length]
            matcher = FrameMatcher(self._surveys[file].times, self.dataset.fps)
            matches = matcher.match(claims, episodes[0].videos[self.camera].may_be_running_total) if claims else {}
            self._matches |= matches
            self._is_shown[file] = np.zeros(len(matcher.times), bool)
            for match in matches.values():
                self._is_shown[file][match.frames] = True

    def _claim_of(self, episode: Episode) -> Claim:
        video = episode.videos[self.camera]
        return Claim(episode.index, video.start, video.end, episode.recorded_times(self.dataset.fps))

    def _survey(self, files: list[str]) -> None:
        """On one thread: reading packets is mostly Python, where a second thread only contends."""
        self.dataset.store.fetch(files)
        new_entries = []
        for file in track(files, "Checking videos", len(files)):
            try:
                path = self.dataset.store.path(file)
                key = survey_key(path)
                stored = self._cache.get(key) if self._cache else None
                self._surveys[file] = Survey.from_bytes(stored) if stored else survey(path)
            except SieveError as error:
                self._unreadable[file] = str(error)
                continue
            if self._cache and not stored:
                new_entries.append((key, self._surveys[file].to_bytes()))
        if self._cache and new_entries:
            self._cache.update(new_entries)
