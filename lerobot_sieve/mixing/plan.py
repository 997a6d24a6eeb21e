"""Before anything is written: the order of a mix's episodes, and the weight of each of their rows."""

from dataclasses import dataclass

import numpy as np

from lerobot_sieve.dataset.episodes import Episode
from lerobot_sieve.mixing.clips import draw_weights
from lerobot_sieve.mixing.human_clips import HumanClip
from lerobot_sieve.mixing.settings import MixValues
from lerobot_sieve.support.arrays import numbered, place_in_group

INTERLEAVED_BLOCKS = 50  # The two kinds take up to this many turns each. It was not tuned.


@dataclass(frozen=True, kw_only=True)
class PlannedEpisode:
    origin: Episode | HumanClip
    quality: np.ndarray  # (rows,): 1 throughout for the robot.
    weights: np.ndarray  # (rows,): how often training draws each.


def plan_episodes(robot_episodes: list[Episode], clips: list[HumanClip], values: MixValues) -> list[PlannedEpisode]:
    """In the order in which they are to be written."""
    origins: list[Episode | HumanClip] = [*robot_episodes, *clips]
    is_human = np.arange(len(origins)) >= len(robot_episodes)
    tasks = [episode.task for episode in robot_episodes] + [clip.robot_task for clip in clips]
    qualities = [np.ones(episode.length, np.float32) for episode in robot_episodes] + [clip.quality for clip in clips]
    weights = _row_weights(qualities, is_human, values)
    order = _interleaved(tasks, is_human)
    return [PlannedEpisode(origin=origins[at], quality=qualities[at], weights=weights[at]) for at in order]


def _row_weights(qualities: list[np.ndarray], is_human: np.ndarray, values: MixValues) -> list[np.ndarray]:
    """The arguments and the result have an entry for each episode."""
    lengths = np.array([len(quality) for quality in qualities])
    ends = np.cumsum(lengths)
    weights = draw_weights(
        quality=np.concatenate(qualities),
        is_human=np.repeat(is_human, lengths),
        frames_left=np.repeat(ends, lengths) - np.arange(ends[-1]),
        chunk_size=values["chunk_size"],
        human_share=values["human_share"],
        max_repeats=values["max_repeats"],
    )
    return np.split(weights.astype(np.float32), ends[:-1])


def _interleaved(tasks: list[str], is_human: np.ndarray) -> list[int]:
    """An order for episodes that are filed under these tasks.

    lerobot holds out the last episodes of each task. So the two kinds take turns, ending on the robot, and any such
    split has both in about their true proportion.
    """
    groups = numbered(list(zip(tasks, is_human.tolist(), strict=True)))
    places = place_in_group(groups, np.arange(len(groups)))
    share_of_group = (places + 1) / np.bincount(groups)[groups]
    blocks = np.ceil(share_of_group * INTERLEAVED_BLOCKS)
    return np.lexsort((~is_human, blocks)).tolist()
