"""Make a human clip an episode like the robot's. The head camera shows its footage, and the others show black."""

from collections.abc import Iterator

import numpy as np

from lerobot_sieve.dataset.reading.camera_stats import Stats
from lerobot_sieve.dataset.writing.blueprint import OutgoingEpisode
from lerobot_sieve.dataset.writing.camera_stats import picture_stats
from lerobot_sieve.hands.recordings import Corpus, LeftOut
from lerobot_sieve.mixing.human_clips import HumanClip
from lerobot_sieve.mixing.human_pictures import ImageCamera, VideoCamera
from lerobot_sieve.mixing.rows import Columns, human_rows
from lerobot_sieve.mixing.schema import MixSchema
from lerobot_sieve.support.errors import SieveError
from lerobot_sieve.video.clip import Clip
from lerobot_sieve.video.pictures import fitted

MEASURED_EVERY = 15  # Neighbouring frames are alike, so statistics take two a second at 30 fps. It was not tuned.
LUMA = np.array([0.299, 0.587, 0.114])  # How Pillow and FFmpeg make grey of red, green and blue.


class HumanEpisodes:
    """Any number of threads may make episodes at once.

    Args:
        human: Where the footage is.
        schema: The mix's columns.
        tasks: The mix's task list, which has every clip's instruction.
        fps: The robot's.
        like: One of the robot's episodes as the mix has it. It shows each column's type and each camera's encoding.
    """

    def __init__(
        self, human: Corpus, schema: MixSchema, *, tasks: list[str], fps: float, like: OutgoingEpisode
    ) -> None:
        self._human = human
        self._schema = schema
        self._like = like.columns
        self._task_indices: dict[str, int] = {}
        for index, task in enumerate(tasks):
            self._task_indices.setdefault(task, index)
        self._cameras: dict[str, VideoCamera | ImageCamera] = {}
        for key in schema.cameras:
            if key in like.clips:
                self._cameras[key] = VideoCamera.like(like.clips[key], fps)
            else:
                self._cameras[key] = ImageCamera.like(like.columns[key])

    def episode(self, clip: HumanClip) -> OutgoingEpisode:
        count = len(clip.shared)
        videos: dict[str, Clip] = {}
        images: Columns = {}
        stats = {}
        for key, camera in self._cameras.items():
            if key == self._schema.head_camera:
                sampler = _PictureSampler()
                shown = camera.showing(sampler.passing(self._pictures(clip, camera)))
                stats[key] = sampler.stats(is_grey=self._schema.robot[key].channel_count == 1)
            else:
                shown = camera.blank(count)
            if isinstance(shown, Clip):
                videos[key] = shown
            else:
                images[key] = shown

        task_index = self._task_indices[clip.instruction]
        origin = {
            "sieve.source": clip.source,
            "sieve.source_first_frame": int(clip.frames[0]),
            "sieve.source_last_frame": int(clip.frames[-1]),
        }
        return OutgoingEpisode(
            task_indices=np.full(count, task_index),
            columns=human_rows(self._schema, clip.shared, images=images, like=self._like, task_index=task_index),
            clips=videos,
            camera_stats=stats,
            extras=origin,
            is_human=True,
            filed_under=(clip.robot_task,),
        )

    def _pictures(self, clip: HumanClip, camera: VideoCamera | ImageCamera) -> Iterator[np.ndarray]:
        """One for each row, cropped to fill the camera."""
        _, footage = next(self._human.footage({clip.source: clip.frames}))
        if isinstance(footage, LeftOut):
            raise SieveError(f"{footage.reason}. Pass --human_root=FOLDER with a whole copy of the human data.")
        frames = footage.frames(max(camera.height, camera.width))
        return fitted(frames, camera.height, camera.width)


class _PictureSampler:
    """Keeps a few pictures as they pass to the encoder, so that the statistics need no second decoding."""

    def __init__(self) -> None:
        self._samples: list[np.ndarray] = []

    def passing(self, pictures: Iterator[np.ndarray]) -> Iterator[np.ndarray]:
        for number, picture in enumerate(pictures):
            if number % MEASURED_EVERY == 0:
                self._samples.append(picture)
            yield picture

    def stats(self, is_grey: bool) -> Stats:
        if is_grey:
            return picture_stats(sample @ LUMA for sample in self._samples)
        return picture_stats(self._samples)
