"""Check, before any long work, that each episode has a whole video with a frame for every row."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace
from itertools import pairwise

from lerobot_sieve.errors import SieveError
from lerobot_sieve.progress import track
from lerobot_sieve.sources.dataset import Dataset, Episode
from lerobot_sieve.sources.true_features import picture_shape
from lerobot_sieve.threads import thread_map
from lerobot_sieve.video.files import VideoFacts, probe


def inspect_videos(dataset: Dataset, cameras: Iterable[str]) -> Dataset:
    new = [key for key in cameras if key in dataset.video_keys and key not in dataset.inspected_cameras]
    files = sorted({episode.videos[key].file for episode in dataset.episodes for key in new})

    def probed(name: str) -> VideoFacts | SieveError:
        try:
            return probe(dataset.store.path(name))
        except SieveError as error:
            return error

    dataset.store.fetch(files)
    facts = dict(zip(files, list(track(thread_map(probed, files), "Checking videos", len(files))), strict=True))
    features, broken = dict(dataset.features), dict[int, str]()
    for key in set(dataset.video_keys) - {*new, *dataset.inspected_cameras}:  # The listing tells this much for free.
        files_of = {episode.index: episode.videos[key].file for episode in dataset.episodes}
        broken |= {index: f"{file} is missing" for index, file in files_of.items() if file not in dataset.store.names}
    for key in new:
        found = [facts[episode.videos[key].file] for episode in dataset.episodes]
        sizes = Counter((video.height, video.width) for video in found if isinstance(video, VideoFacts))
        size = sizes.most_common(1)[0][0] if sizes else (0, 0)
        features[key] = features[key] | picture_shape(features[key], *size)
        broken |= _sharing_footage(dataset, key)
        for episode, video in zip(dataset.episodes, found, strict=True):
            if problem := _problem(episode, key, video, size):
                earlier = broken.get(episode.index)
                broken[episode.index] = f"{earlier}\n{problem}" if earlier else problem
    return replace(dataset, features=features, inspected_cameras=dataset.inspected_cameras.union(new)).without(broken)


def _problem(episode: Episode, camera: str, video: VideoFacts | SieveError, size: tuple[int, int]) -> str | None:
    if isinstance(video, SieveError):
        return str(video)
    where = episode.videos[camera]
    frames = video.frames if where.end is None else round((min(where.end, video.seconds) - where.start) * video.rate)
    if where.start < -0.5 / video.rate or frames < episode.length:
        return f"{where.file} has {max(frames, 0)} frames for the {episode.length} rows of episode {episode.index}"
    if (video.height, video.width) != size:
        return f"{where.file} is {video.width}x{video.height}, but the camera's other files are {size[1]}x{size[0]}"
    return None


def _sharing_footage(dataset: Dataset, camera: str) -> dict[int, str]:
    """Two episodes that claim the same frames cannot both be right, and nothing says which is."""
    by_file = defaultdict(list)
    for episode in dataset.episodes:
        by_file[episode.videos[camera].file].append(episode)
    broken: dict[int, str] = {}
    for file, episodes in by_file.items():
        for earlier, later in pairwise(sorted(episodes, key=lambda episode: episode.videos[camera].start)):
            if (later.videos[camera].start - earlier.videos[camera].start) * dataset.fps < earlier.length - 0.5:
                problem = f"{file}: episodes {earlier.index} and {later.index} claim the same frames"
                broken |= {earlier.index: problem, later.index: problem}
    return broken
