"""Take a sitting's lighting and background out of how its episodes look, so that they alone are no novelty.

Two sources share a *scene* if some episode of one looks as much like one of the other as neighbours in their task do.
So the pieces of one recording are one scene, and nothing about them changes. Within each task, every other scene is
shifted onto the largest, by how its episodes differ in look from those there that move most like them.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse.csgraph import connected_components

from lerobot_sieve.selection.geometry import distances_between, pairwise_distances
from lerobot_sieve.selection.ranking.groups import sizeable
from lerobot_sieve.selection.ranking.segments import Segments
from lerobot_sieve.support.arrays import evenly, members_of

NEIGHBOUR_QUANTILE = 0.75  # Of the distances from each episode to its nearest. Set by hand.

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
    by_task = members_of(sizeable(tasks))
    samples = [_sample(of_task[is_model[of_task]], sources) for of_task in by_task]
    scenes = _scenes(sources, looks, samples)
    for of_task, sampled in zip(by_task, samples, strict=True):
        largest, *others = sorted((sampled[members] for members in members_of(scenes[sampled])), key=len, reverse=True)
        for examples in others:
            distances = distances_between(paths[examples], paths[largest])
            # One that moves like nothing there would add its own novelty to the shift.
            has_counterpart = distances.min(axis=1) <= np.median(distances.min(axis=1))
            yield OtherScene(
                members=of_task[scenes[of_task] == scenes[examples[0]]],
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


def _scenes(sources: np.ndarray, looks: np.ndarray, samples: list[np.ndarray]) -> np.ndarray:
    """(episodes,): a number for each scene. `samples` has some episodes of each task."""
    is_linked = np.zeros((sources.max() + 1,) * 2, bool)
    for sampled in samples:
        if len(np.unique(sources[sampled])) < 2:
            continue
        distances = pairwise_distances(looks[sampled])
        np.fill_diagonal(distances, np.inf)
        ours, theirs = np.nonzero(distances <= np.quantile(distances.min(axis=1), NEIGHBOUR_QUANTILE))
        is_linked[sources[sampled[ours]], sources[sampled[theirs]]] = True
    _, scene_of_source = connected_components(is_linked, directed=False)
    return scene_of_source[sources]
