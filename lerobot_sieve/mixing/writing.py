"""Write a robot's episodes and mined human clips as one dataset."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from lerobot_sieve.dataset.episodes import Dataset
from lerobot_sieve.dataset.features import camera_keys, is_depth
from lerobot_sieve.dataset.mix_columns import ACTION, QUALITY, WEIGHT
from lerobot_sieve.dataset.reading.side_files import carried_files
from lerobot_sieve.dataset.splits import held_out_episodes
from lerobot_sieve.dataset.takes import Take
from lerobot_sieve.dataset.writing.blueprint import Blueprint, OutgoingEpisode
from lerobot_sieve.dataset.writing.camera_stats import picture_stats
from lerobot_sieve.dataset.writing.source_episodes import SourceEpisodes
from lerobot_sieve.dataset.writing.subset import inherited_info
from lerobot_sieve.dataset.writing.writer import write_dataset
from lerobot_sieve.hands.recordings import Corpus, LeftOut
from lerobot_sieve.mixing.clips import draw_weights
from lerobot_sieve.mixing.human_pictures import ImageCamera, VideoCamera
from lerobot_sieve.mixing.schema import Columns, MixSchema
from lerobot_sieve.support.arrays import numbered, place_in_group
from lerobot_sieve.support.errors import SieveError
from lerobot_sieve.support.progress import say
from lerobot_sieve.support.threads import thread_map
from lerobot_sieve.video.clip import Clip
from lerobot_sieve.video.pictures import fitted

INTERLEAVED_BLOCKS = 50
MEASURED_EVERY = 15
LUMA = np.array([0.299, 0.587, 0.114])  # How Pillow and FFmpeg make grey of red, green and blue.
Shared = dict[str, np.ndarray]  # The shared action and state, by column.


@dataclass(frozen=True)
class HumanClip:
    source: str
    frames: np.ndarray  # The source's frame for each row.
    instruction: str
    robot_task: str
    shared: Shared
    quality: np.ndarray


@dataclass(frozen=True)
class Mixture:
    robot: Dataset
    robot_shared: dict[int, Shared]  # By episode index.
    human: Corpus
    clips: list[HumanClip]
    head_camera: str | None
    fingers: np.ndarray


def write_mixture(folder: Path, mixture: Mixture, settings: dict[str, Any], version: str) -> MixSchema:
    robot = mixture.robot
    head = mixture.head_camera
    if head is not None and is_depth(head, robot.features[head]):
        raise SieveError(f"Human video cannot stand in for the depth camera {head}. Mine with another --camera.")
    if held_out := set(held_out_episodes(robot).values()):
        say(f"A mix has no splits, so the robot's {', '.join(sorted(held_out))} episodes are mixed in with the rest.")

    order = _interleaved(mixture)
    robot_count = len(robot.episodes)
    source = SourceEpisodes(robot, [Take.whole(robot.episodes[at]) for at in order if at < robot_count])
    is_joined = settings["layout"] == "joined"
    schema = MixSchema(source.features, robot.modality, head, mixture.fingers, is_joined, source.task_columns)
    tasks = source.tasks + sorted({clip.instruction for clip in mixture.clips} - set(source.tasks))

    robot_episodes: Iterator[OutgoingEpisode] = (_robot_episode(stored, mixture, schema) for stored in source)
    first_robot = next(robot_episodes)
    humans = HumanEpisodes(mixture, schema, tasks, like=first_robot)
    robot_episodes = chain([first_robot], robot_episodes)
    human_episodes = thread_map(humans.episode, [mixture.clips[at - robot_count] for at in order if at >= robot_count])
    weight_columns = _weight_columns(mixture, settings["chunk_size"], settings["human_share"])

    def episodes() -> Iterator[OutgoingEpisode]:
        for at in order:
            episode = next(robot_episodes if at < robot_count else human_episodes)
            yield replace(episode, columns=episode.columns | weight_columns[at])

    files = carried_files(robot) | {"meta/modality.json": json.dumps(schema.modality(), indent=4).encode()}
    info = inherited_info(robot, version)
    blueprint = Blueprint(robot.fps, schema.features, tasks, len(order), info, files, schema.placeholders, source.leads)
    write_dataset(folder, blueprint, episodes(), version)
    return schema


def _robot_episode(stored: OutgoingEpisode, mixture: Mixture, schema: MixSchema) -> OutgoingEpisode:
    shared = mixture.robot_shared[stored.extras["sieve.source_episode_index"]]
    return replace(stored, columns=schema.robot_rows(stored.columns, shared))


def _weight_columns(mixture: Mixture, chunk_size: int, human_share: float) -> list[Columns]:
    """For each of the robot's episodes, and then each clip."""
    qualities = [np.ones(episode.length, np.float32) for episode in mixture.robot.episodes]
    qualities += [clip.quality for clip in mixture.clips]
    lengths = np.array([len(quality) for quality in qualities])
    ends = np.cumsum(lengths)
    is_human = np.repeat(np.arange(len(lengths)) >= len(mixture.robot.episodes), lengths)
    frames_left = np.repeat(ends, lengths) - np.arange(ends[-1])
    weights = draw_weights(np.concatenate(qualities), is_human, frames_left, chunk_size, human_share)
    by_episode = np.split(weights.astype(np.float32), ends[:-1])
    return [{WEIGHT: own, QUALITY: quality} for own, quality in zip(by_episode, qualities, strict=True)]


def _interleaved(mixture: Mixture) -> list[int]:
    """Positions among the robot's episodes and then the clips, in the order to write them.

    lerobot holds out the last episodes of each task. A clip is filed under the robot task that it matched, and
    the two kinds take turns, ending on the robot, so any such split has both in about their true proportion.
    """
    tasks = [episode.task for episode in mixture.robot.episodes] + [clip.robot_task for clip in mixture.clips]
    is_robot = np.arange(len(tasks)) < len(mixture.robot.episodes)
    groups = numbered(list(zip(tasks, is_robot.tolist(), strict=True)))
    progress = (place_in_group(groups, np.arange(len(groups))) + 1) / np.bincount(groups)[groups]
    return np.lexsort((is_robot, np.ceil(progress * INTERLEAVED_BLOCKS))).tolist()


class HumanEpisodes:
    """Makes each clip an episode with the columns and cameras of `like`, which is one of the robot's."""

    def __init__(self, mixture: Mixture, schema: MixSchema, tasks: list[str], like: OutgoingEpisode) -> None:
        self._mixture = mixture
        self._schema = schema
        self._like = like.columns
        self._task_numbers = {text: number for number, text in reversed(list(enumerate(tasks)))}
        self._cameras: dict[str, VideoCamera | ImageCamera] = {}
        for key in camera_keys(schema.robot):
            if key in like.clips:
                self._cameras[key] = VideoCamera.like(like.clips[key], mixture.robot.fps)
            else:
                self._cameras[key] = ImageCamera.like(like.columns[key])

    def episode(self, clip: HumanClip) -> OutgoingEpisode:
        count = len(clip.shared[ACTION])
        shown = {}
        stats = {}
        for key, camera in self._cameras.items():
            if key == self._mixture.head_camera:
                samples: list[np.ndarray] = []
                pictures = _pictures(clip, self._mixture.human, camera.height, camera.width)
                shown[key] = camera.showing(_sampling(pictures, samples))
                is_grey = self._schema.robot[key].channel_count == 1
                stats[key] = picture_stats(sample @ LUMA if is_grey else sample for sample in samples)
            else:
                shown[key] = camera.blank(count)
        videos = {key: video for key, video in shown.items() if isinstance(video, Clip)}
        images = {key: column for key, column in shown.items() if key not in videos}
        task_index = self._task_numbers[clip.instruction]
        rows = self._schema.human_rows(clip.shared, images, self._like, task_index)
        origin = {
            "sieve.source": clip.source,
            "sieve.source_first_frame": int(clip.frames[0]),
            "sieve.source_last_frame": int(clip.frames[-1]),
        }
        task_indices = np.full(count, task_index)
        return OutgoingEpisode(task_indices, rows, videos, stats, origin, is_human=True, filed_under=(clip.robot_task,))


def _pictures(clip: HumanClip, human: Corpus, height: int, width: int) -> Iterator[np.ndarray]:
    _, footage = next(human.footage({clip.source: clip.frames}))
    if isinstance(footage, LeftOut):
        raise SieveError(f"{footage.reason}. Pass --human_root=FOLDER with a whole copy of the human data.")
    return fitted(footage.frames(max(height, width)), height, width)


def _sampling(pictures: Iterator[np.ndarray], samples: list[np.ndarray]) -> Iterator[np.ndarray]:
    for number, picture in enumerate(pictures):
        if number % MEASURED_EVERY == 0:
            samples.append(picture)
        yield picture
