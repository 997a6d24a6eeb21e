"""Write a robot's episodes and mined human clips as one dataset."""

import io
import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from PIL import Image

from lerobot_sieve.errors import SieveError
from lerobot_sieve.mining.clips import draw_weights
from lerobot_sieve.mix_columns import ACTION, QUALITY, WEIGHT
from lerobot_sieve.selection.ranking import numbered, place_in_group
from lerobot_sieve.sources.columns import IMAGE_TYPE
from lerobot_sieve.sources.dataset import Dataset
from lerobot_sieve.sources.features import camera_keys
from lerobot_sieve.sources.recordings import Corpus, LeftOut
from lerobot_sieve.sources.side_files import carried_files
from lerobot_sieve.threads import thread_map
from lerobot_sieve.video.encode import encode_pictures
from lerobot_sieve.video.pictures import fitted
from lerobot_sieve.writers.blueprint import Blueprint, OutgoingEpisode
from lerobot_sieve.writers.dataset import write_dataset
from lerobot_sieve.writers.mix_schema import Columns, MixSchema
from lerobot_sieve.writers.source_episodes import SourceEpisodes
from lerobot_sieve.writers.stats import picture_stats
from lerobot_sieve.writers.subset import inherited_info

INTERLEAVED_BLOCKS = 50
MEASURED_EVERY = 15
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
    order = _interleaved(mixture)
    robot_count = len(mixture.robot.episodes)
    source = SourceEpisodes(
        mixture.robot.with_episodes([mixture.robot.episodes[at] for at in order if at < robot_count])
    )
    schema = MixSchema(
        source.features, mixture.robot.modality, mixture.head_camera, mixture.fingers, settings["layout"] == "joined"
    )
    tasks = source.tasks + sorted({clip.instruction for clip in mixture.clips} - set(source.tasks))
    task_numbers = {text: number for number, text in reversed(list(enumerate(tasks)))}

    qualities = [np.ones(episode.length, np.float32) for episode in mixture.robot.episodes] + [
        c.quality for c in mixture.clips
    ]
    lengths = np.array([len(quality) for quality in qualities])
    is_human = np.repeat(np.arange(len(lengths)) >= robot_count, lengths)
    frames_left = np.repeat(np.cumsum(lengths), lengths) - np.arange(lengths.sum())
    weights = draw_weights(
        np.concatenate(qualities), is_human, frames_left, settings["chunk_size"], settings["human_share"]
    )
    weights_of = np.split(weights.astype(np.float32), np.cumsum(lengths)[:-1])

    def robot_episode(stored: OutgoingEpisode) -> OutgoingEpisode:
        shared = mixture.robot_shared[stored.extras["sieve.source_episode_index"]]
        return replace(stored, columns=schema.robot_rows(stored.columns, shared))

    def episodes() -> Iterator[OutgoingEpisode]:
        robots = map(robot_episode, source)
        upcoming = next(robots)
        like, clips = upcoming.columns, (mixture.clips[at - robot_count] for at in order if at >= robot_count)
        humans = thread_map(
            lambda clip: _human_episode(clip, mixture, schema, like, task_numbers[clip.instruction]), clips
        )
        for at in order:
            episode, upcoming = (upcoming, next(robots, upcoming)) if at < robot_count else (next(humans), upcoming)
            yield replace(episode, columns=episode.columns | {WEIGHT: weights_of[at], QUALITY: qualities[at]})

    files = carried_files(mixture.robot) | {"meta/modality.json": json.dumps(schema.modality(), indent=4).encode()}
    info = inherited_info(mixture.robot, version)
    write_dataset(
        folder,
        Blueprint(mixture.robot.fps, schema.features, tasks, len(order), info, files, schema.placeholders),
        episodes(),
        version,
    )
    return schema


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


def _human_episode(
    clip: HumanClip, mixture: Mixture, schema: MixSchema, like: Columns, task_index: int
) -> OutgoingEpisode:
    count, videos, stats = len(clip.shared[ACTION]), {}, {}
    images: Columns = {}
    for key in camera_keys(schema.robot):
        shape = schema.robot[key]["shape"]
        height, width = shape[1:] if schema.robot[key]["names"][0] == "channels" else shape[:2]
        is_head, samples = key == mixture.head_camera, list[np.ndarray]()
        pictures = (
            _sampling(_pictures(clip, mixture.human, height, width), samples)
            if is_head
            else iter([np.zeros((height, width, 3), np.uint8)] * count)
        )
        if schema.robot[key]["dtype"] == "video":
            videos[key] = encode_pictures(pictures, mixture.robot.fps)
        else:
            encoded = map(_png, pictures) if is_head else [_blank_png(height, width)] * count
            images[key] = pa.array([{"bytes": image} for image in encoded], IMAGE_TYPE)
        if is_head:
            stats[key] = picture_stats(samples)
    origin = {
        "sieve.source": clip.source,
        "sieve.source_first_frame": int(clip.frames[0]),
        "sieve.source_last_frame": int(clip.frames[-1]),
    }
    rows = schema.human_rows(clip.shared, images, like, task_index)
    return OutgoingEpisode(
        np.full(count, task_index), rows, videos, stats, origin, is_human=True, filed_under=(clip.robot_task,)
    )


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


def _png(picture: np.ndarray) -> bytes:
    file = io.BytesIO()
    Image.fromarray(picture).save(file, "PNG", compress_level=1)
    return file.getvalue()


@lru_cache
def _blank_png(height: int, width: int) -> bytes:
    return _png(np.zeros((height, width, 3), np.uint8))
