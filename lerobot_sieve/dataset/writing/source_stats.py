"""The statistics of a source episode's cameras: as the source stores them, or else measured on a few frames."""

import json
from dataclasses import replace

import numpy as np
import pyarrow as pa

from lerobot_sieve.dataset.episodes import Dataset, Episode, EpisodeId
from lerobot_sieve.dataset.features import Feature
from lerobot_sieve.dataset.joining.parts import parts_of
from lerobot_sieve.dataset.reading.camera_stats import QUANTILES, Stats, stored_camera_stats
from lerobot_sieve.dataset.takes import Take
from lerobot_sieve.dataset.writing.camera_stats import depth_of_codes, picture_stats, with_quantiles
from lerobot_sieve.support.cache import Cache, digest
from lerobot_sieve.video.clip import Clip
from lerobot_sieve.video.footage import VideoFootage
from lerobot_sieve.video.pictures import image_frames, stored_pixels, to_arrays

# About this many frames are measured in all, and one to eight of each episode. lerobot samples 100 of a short episode,
# but decoding as many would take longer than the rest of writing does.
MEASURED_FRAMES = 400
MAX_MEASURED_FRAMES_AN_EPISODE = 8
FRAMES_FOR_QUANTILES = 2  # Where only those are lacking. No trainer of lerobot's normalises pictures by them.
MEASURING_VERSION = 1  # Raise it whenever the same frames would get other statistics.


class CameraStats:
    """What is measured of a video is cached, since that can take longer than copying it. Any thread may call `of`."""

    def __init__(self, dataset: Dataset, takes: list[Take], cache: Cache) -> None:
        whole = [take.episode for take in takes if take.is_whole]  # What is stored is not true of a part.
        self._stored: dict[tuple[EpisodeId, str], Stats] = {}
        for part in parts_of(dataset.with_episodes(whole)):
            for (own, camera), stats in stored_camera_stats(part.dataset).items():
                self._stored[replace(own, index=part.first_index + own.index), part.new_key(camera)] = stats
        self._dataset = dataset
        self._frames_an_episode = np.clip(MEASURED_FRAMES // len(takes), 1, MAX_MEASURED_FRAMES_AN_EPISODE)
        self._cache = cache
        self._newly_measured: dict[bytes, bytes] = {}

    def of(self, episode: Episode, camera: str, pictures: Clip | pa.Array) -> Stats:
        stored = self._stored.get((episode.id, camera))
        if stored and QUANTILES.keys() <= stored.keys():
            return stored
        count = min(self._frames_an_episode, FRAMES_FOR_QUANTILES) if stored else self._frames_an_episode
        rows = np.unique(np.linspace(0, episode.length - 1, count).astype(int))
        if isinstance(pictures, Clip):
            measured = self._cached_of_video(episode, camera, pictures, rows)
        else:
            measured = _of_images(pictures, rows, self._dataset.features[camera])
        return with_quantiles(stored, measured) if stored else measured

    def remember(self) -> None:
        """Call this once no thread is measuring."""
        self._cache.update(self._newly_measured.items())

    def _cached_of_video(self, episode: Episode, camera: str, clip: Clip, rows: np.ndarray) -> Stats:
        feature = self._dataset.features[camera]
        key = digest(MEASURING_VERSION, VideoFootage(self._dataset.span(episode, camera), rows).address(), feature)
        cached = self._cache.get(key)
        if cached:
            return {name: np.array(values) for name, values in json.loads(cached).items()}
        measured = _of_video(clip, rows, feature)
        self._newly_measured[key] = json.dumps({name: values.tolist() for name, values in measured.items()}).encode()
        return measured


def _of_video(clip: Clip, rows: np.ndarray, camera: Feature) -> Stats:
    frames = clip.frames(rows)
    if camera.is_depth_map:
        depths = (depth_of_codes(codes, camera.info) for codes in to_arrays(frames, pixels="gray12le"))
        return picture_stats(depths, white=1)
    return picture_stats(to_arrays(frames, pixels="gray" if camera.channel_count == 1 else "rgb24"))


def _of_images(column: pa.Array, rows: np.ndarray, camera: Feature) -> Stats:
    images = [column[row]["bytes"].as_py() for row in rows.tolist()]
    if camera.channel_count != 1:
        return picture_stats(to_arrays(image_frames(images)))
    pictures = [stored_pixels(image) for image in images]
    is_depth = pictures[0].dtype != np.uint8
    return picture_stats(pictures, white=1 if is_depth else 255)
