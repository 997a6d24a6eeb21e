"""Take a sitting's lighting and background out of how its episodes look, so that they alone are no novelty.

Within a task, two sources share a *scene* if some episode of one looks as much like one of the other as neighbours
usually do. So the pieces of one recording are one scene, and nothing about them changes. Each other scene is shifted
onto the largest, by how its episodes differ in look from those there that move most like them.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse.csgraph import connected_components

from lerobot_sieve.selection.geometry import distances_between, pairwise_distances
from lerobot_sieve.selection.ranking.groups import sizeable
from lerobot_sieve.selection.ranking.segments import Segments
from lerobot_sieve.support.arrays import evenly, members_of

# These bound the time. They were not tuned.
SAMPLED_EPISODES = 2000  # Of a task.
MIN_SAMPLED_PER_SOURCE = 4


@dataclass(frozen=True, kw_only=True)
class OtherScene:
    """Episodes are known by their position."""

    members: np.ndarray
    examples: np.ndarray  # Some of those.
    counterparts: np.ndarray  # For each example, the episode of the largest scene that moves most like it.

    def shift_of(self, values: np.ndarray) -> np.ndarray:
        """How much higher these values, one row for each episode, are in this scene."""
        return (values[self.examples].astype(np.float32) - values[self.counterparts]).mean(axis=0)


def other_scenes(
    sources: np.ndarray, tasks: np.ndarray, looks: np.ndarray, paths: np.ndarray, models: np.ndarray
) -> Iterator[OtherScene]:
    """The first four have a row for each episode. `models` are the episodes to learn from."""
    is_model = np.isin(np.arange(len(sources)), models)
    for of_task in members_of(sizeable(tasks)):
        sampled = _sample(of_task[is_model[of_task]], sources)
        if len(np.unique(sources[sampled])) < 2:
            continue
        scenes = _scenes(sources[sampled], looks[sampled])
        largest, *others = sorted((sampled[members] for members in members_of(scenes)), key=len, reverse=True)
        for examples in others:
            distances = distances_between(paths[examples], paths[largest])
            # One that moves like nothing there would add its own novelty to the shift.
            has_counterpart = distances.min(axis=1) <= np.median(distances.min(axis=1))
            yield OtherScene(
                members=of_task[np.isin(sources[of_task], sources[examples])],
                examples=examples[has_counterpart],
                counterparts=largest[distances.argmin(axis=1)][has_counterpart],
            )


def segments_in_one_scene(segments: Segments, scenes: list[OtherScene]) -> Segments:
    if not scenes:
        return segments
    means = np.add.reduceat(segments.vectors, segments.firsts) / segments.counts[:, None]
    vectors = segments.vectors.copy()
    for scene in scenes:
        vectors[segments.rows_of(scene.members)] -= scene.shift_of(means)
    return replace(segments, vectors=vectors)


def end_looks_in_one_scene(end_looks: np.ndarray, scenes: list[OtherScene]) -> np.ndarray:
    """The shift is that of the first frames alone, so that a sitting which ends badly throughout still shows."""
    shifted = end_looks.astype(np.int16) if scenes else end_looks
    for scene in scenes:
        shifted[scene.members] -= scene.shift_of(end_looks[:, 0]).round().astype(np.int16)
    return shifted


def _sample(episodes: np.ndarray, sources: np.ndarray) -> np.ndarray:
    if len(episodes) <= SAMPLED_EPISODES:
        return episodes
    share = SAMPLED_EPISODES / len(episodes)
    by_source = [episodes[members] for members in members_of(sources[episodes])]
    counts = [max(MIN_SAMPLED_PER_SOURCE, round(share * len(own))) for own in by_source]
    return np.concatenate([own[evenly(len(own), count)] for own, count in zip(by_source, counts, strict=True)])


def _scenes(sources: np.ndarray, looks: np.ndarray) -> np.ndarray:
    """(episodes,): a number for each scene."""
    distances = pairwise_distances(looks)
    np.fill_diagonal(distances, np.inf)
    is_neighbour = distances <= np.median(distances.min(axis=1))
    _, numbers = np.unique(sources, return_inverse=True)
    ours, theirs = np.nonzero(is_neighbour)
    is_linked = np.zeros((numbers.max() + 1,) * 2, bool)
    is_linked[numbers[ours], numbers[theirs]] = True
    _, scene_of_source = connected_components(is_linked, directed=False)
    return scene_of_source[numbers]
