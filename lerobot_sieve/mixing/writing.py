"""Write a robot's episodes and mined human clips as one dataset."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

import numpy as np

from lerobot_sieve.dataset.episodes import Episode
from lerobot_sieve.dataset.features import is_depth
from lerobot_sieve.dataset.mix_columns import QUALITY, WEIGHT
from lerobot_sieve.dataset.reading.side_files import carried_files
from lerobot_sieve.dataset.splits import held_out_episodes
from lerobot_sieve.dataset.takes import Take
from lerobot_sieve.dataset.writing.blueprint import Blueprint, OutgoingEpisode
from lerobot_sieve.dataset.writing.source_episodes import SourceEpisodes
from lerobot_sieve.dataset.writing.subset import inherited_info
from lerobot_sieve.dataset.writing.writer import write_dataset
from lerobot_sieve.hands.recordings import Corpus
from lerobot_sieve.mixing.clips import Draws
from lerobot_sieve.mixing.human_clips import HumanClip
from lerobot_sieve.mixing.human_episodes import HumanEpisodes
from lerobot_sieve.mixing.plan import PlannedEpisode, plan_episodes
from lerobot_sieve.mixing.robot import RobotSide
from lerobot_sieve.mixing.rows import robot_rows
from lerobot_sieve.mixing.schema import MixSchema
from lerobot_sieve.mixing.settings import MixValues
from lerobot_sieve.support.errors import SieveError
from lerobot_sieve.support.progress import say
from lerobot_sieve.support.threads import thread_map


@dataclass(frozen=True, kw_only=True)
class Mixture:
    robot: RobotSide
    human: Corpus
    clips: list[HumanClip]


def write_mixture(
    folder: Path, mixture: Mixture, values: MixValues, version: str, cache_dir: Path | None
) -> tuple[MixSchema, Draws]:
    """`version` is the LeRobot format. Returns the columns that were written."""
    robot = mixture.robot
    dataset = robot.dataset
    _refuse_depth_head(robot)
    _explain_lost_splits(robot)

    plan = plan_episodes(dataset.episodes, mixture.clips, values)
    takes = [Take.whole(planned.origin) for planned in plan if isinstance(planned.origin, Episode)]
    clips = [planned.origin for planned in plan if isinstance(planned.origin, HumanClip)]
    source = SourceEpisodes(dataset, takes, version, cache_dir)
    schema = MixSchema(
        robot=source.features,
        robot_modality=dataset.modality,
        task_columns=source.task_list.columns_of(takes[0].episode),
        head_camera=robot.head_camera,
        fingers=robot.fingers,
        is_joined=values["layout"] == "joined",
    )
    new_tasks = {clip.instruction for clip in clips} - set(source.task_list.texts)
    tasks = source.task_list.texts + sorted(new_tasks)

    # The first of the robot's episodes is read ahead, as the model for the humans'.
    robot_episodes = _robot_episodes(robot, takes, source, schema)
    first = next(robot_episodes)
    humans = HumanEpisodes(mixture.human, schema, tasks=tasks, fps=dataset.fps, like=first)
    episodes = _as_planned(plan, chain([first], robot_episodes), thread_map(humans.episode, clips))

    modality = json.dumps(schema.modality(), indent=4).encode()
    blueprint = Blueprint(
        fps=dataset.fps,
        features=schema.features,
        tasks=tasks,
        episode_count=len(plan),
        info=inherited_info(dataset, version),
        files=carried_files(dataset) | {"meta/modality.json": modality},
        placeholders=schema.placeholders,
        leads=source.leads,
    )
    write_dataset(folder, blueprint, episodes, version)
    source.camera_stats.remember()
    is_human = np.concatenate([np.full(len(one.weights), isinstance(one.origin, HumanClip)) for one in plan])
    return schema, Draws.of(np.concatenate([planned.weights for planned in plan]), is_human)


def _refuse_depth_head(robot: RobotSide) -> None:
    head = robot.head_camera
    if head is not None and is_depth(head, robot.dataset.features[head]):
        raise SieveError(f"Human video cannot stand in for the depth camera {head}. Mine with another --camera.")


def _explain_lost_splits(robot: RobotSide) -> None:
    splits = sorted(set(held_out_episodes(robot.dataset).values()))
    if splits:
        say(f"A mix has no splits, so the robot's {', '.join(splits)} episodes are mixed in with the rest.")


def _robot_episodes(
    robot: RobotSide, takes: list[Take], source: SourceEpisodes, schema: MixSchema
) -> Iterator[OutgoingEpisode]:
    for take, stored in zip(takes, source, strict=True):
        shared = robot.shared[take.episode.index]
        yield replace(stored, columns=robot_rows(schema, shared, stored.columns))


def _as_planned(
    plan: list[PlannedEpisode], robot_episodes: Iterator[OutgoingEpisode], human_episodes: Iterator[OutgoingEpisode]
) -> Iterator[OutgoingEpisode]:
    """Merge the two kinds, each of which comes in the plan's order, and give every row its weight and quality."""
    for planned in plan:
        is_human = isinstance(planned.origin, HumanClip)
        episode = next(human_episodes if is_human else robot_episodes)
        columns = episode.columns | {WEIGHT: planned.weights, QUALITY: planned.quality}
        yield replace(episode, columns=columns)
