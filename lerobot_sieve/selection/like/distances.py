"""How far each of the sources' episodes is from each of the target's, in look, in motion and in instruction.

In look and in motion, every segment of one episode finds the nearest of the other's. Their distance is the root mean
square of those gaps over both episodes, in which a segment counts by its duration.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.utils.extmath import randomized_svd

from lerobot_sieve.encoders.frame_values import describe_frames
from lerobot_sieve.encoders.sentences import embed_sentences
from lerobot_sieve.selection.describing import Description
from lerobot_sieve.selection.geometry import distances_between
from lerobot_sieve.selection.joints.standardising import on_its_own_scale
from lerobot_sieve.selection.like.target import Target
from lerobot_sieve.selection.ranking.segments import episodes_holding
from lerobot_sieve.selection.settings import SelectSettings
from lerobot_sieve.selection.tasks import normalised
from lerobot_sieve.support.arrays import batches, members_of

LOOK_WIDTH = 16  # Of 4, 8, 16 and 64 components, this told six simulated tasks apart best.
EPISODES_PER_BATCH = 1024  # Bounds the memory. Not tuned.
FITTED_SEGMENTS = 3000  # Bounds the time. Not tuned.


@dataclass(frozen=True, kw_only=True)
class Distances:
    """In one respect. The target's episodes are those that are matched."""

    to_target: np.ndarray  # (the sources' episodes, the target's)
    within_target: np.ndarray  # (the target's episodes, the target's)


@dataclass(frozen=True, kw_only=True)
class _Segments:
    """Of some episodes, end to end."""

    vectors: np.ndarray  # (segments, width)
    shares: np.ndarray  # (segments,): of its episode's duration.
    starts: np.ndarray  # (episodes,)

    @staticmethod
    def of(features: Sequence[np.ndarray], description: Description, episodes: Sequence[int]) -> "_Segments":
        shares = []
        for at in episodes:
            length = description.dataset.episodes[at].length
            shares.append(np.diff([0, *description.movement.cuts[at], length]) / length)
        return _Segments(
            vectors=np.concatenate([features[at] for at in episodes], dtype=np.float32),
            shares=np.concatenate(shares),
            starts=np.cumsum([0, *map(len, shares[:-1])]),
        )

    @property
    def means(self) -> np.ndarray:
        """(episodes, width)"""
        return np.add.reduceat(self.vectors * self.shares[:, None], self.starts)

    def distances_to(self, other: "_Segments", shift: np.ndarray | float = 0) -> np.ndarray:
        """(episodes, the other's episodes), once `shift` is taken off these vectors."""
        squares = np.square(distances_between(self.vectors - shift, other.vectors))
        nearest_of_theirs = np.minimum.reduceat(squares, other.starts, axis=1)
        nearest_of_ours = np.minimum.reduceat(squares, self.starts, axis=0)
        from_ours = np.add.reduceat(nearest_of_theirs * self.shares[:, None], self.starts, axis=0)
        from_theirs = np.add.reduceat(nearest_of_ours * other.shares, other.starts, axis=1)
        return np.sqrt((from_ours + from_theirs) / 2).astype(np.float32)


def in_motion(sources: Description, target: Target) -> Distances | None:
    if target.joints is None:
        return None
    motion = target.joints.together(sources.motion, target.description.motion)
    values = motion.by_episode(on_its_own_scale(motion, sources.dataset))
    count = len(sources.dataset.episodes)
    features = describe_frames(values, [*sources.movement.cuts, *target.description.movement.cuts])
    wanted = _Segments.of(features[count:], target.description, target.episodes.tolist())
    offered = (_Segments.of(features, sources, batch) for batch in _batches(range(count)))
    to_target = np.concatenate([segments.distances_to(wanted) for segments in offered])
    return Distances(to_target=to_target, within_target=wanted.distances_to(wanted))


def in_look(sources: Description, target: Target, motion: Distances | None, is_worthy: np.ndarray) -> Distances | None:
    """A source may be filmed in another scene. So it is also tried with that difference taken out, if that is nearer.

    Args:
        sources: They may have been described by no camera, as may the target.
        target: Likewise.
        motion: It tells which episodes would look alike in one scene.
        is_worthy: (the sources' episodes,): those to learn a source's scene from.
    """
    own = target.description
    if "motion" in sources.described_by or "motion" in own.described_by:
        return None
    if sources.features[0].shape[1] != own.features[0].shape[1]:
        return None
    features, own_features = _in_main_components(sources, own)
    wanted = _Segments.of(own_features, own, target.episodes.tolist())
    to_target = np.empty((len(is_worthy), len(target.episodes)), np.float32)
    for members in members_of(sources.source_numbers):
        models = members[is_worthy[members]]
        shift = np.zeros(1, np.float32)
        if motion is not None and len(models):
            ours, theirs = _moving_alike(motion.to_target[models])
            examples = _Segments.of(features, sources, models[ours].tolist())
            shift = (examples.means - wanted.means[theirs]).mean(axis=0, dtype=np.float32)
        for batch in _batches(members.tolist()):
            segments = _Segments.of(features, sources, batch)
            to_target[batch] = np.minimum(segments.distances_to(wanted), segments.distances_to(wanted, shift))
    # Distances between looks crowd together: another task is often only half as far again. Squares set them apart.
    return Distances(to_target=np.square(to_target), within_target=np.square(wanted.distances_to(wanted)))


def in_instruction(sources: Description, target: Target, settings: SelectSettings) -> np.ndarray:
    """(the sources' episodes, the target's): one less the cosine, or NaN where either has no instruction."""
    ours = [normalised(episode.task) for episode in sources.dataset.episodes]
    theirs = [normalised(target.description.dataset.episodes[at].task) for at in target.episodes]
    if len(set(ours)) == 1:  # One label for all tells none from another, so no model is loaded.
        return np.zeros((len(ours), len(theirs)), np.float32)
    texts, numbers = np.unique([*ours, *theirs], return_inverse=True)
    vectors = embed_sentences(texts.tolist(), settings.cache_dir, settings.device)
    vectors[~vectors.any(axis=1)] = np.nan
    return (1 - vectors @ vectors[numbers[len(ours) :]].T)[numbers[: len(ours)]]


def _in_main_components(sources: Description, target: Description) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """The features of each one's episodes. In all their width, most of any distance is noise."""
    everyone = np.arange(len(sources.features))
    fitted = episodes_holding(FITTED_SEGMENTS, sources.movement.segment_starts, everyone)
    sample = np.concatenate([*(sources.features[at] for at in fitted), *target.features], dtype=np.float32)
    centre = sample.mean(axis=0)
    _, _, components = randomized_svd(sample - centre, min(LOOK_WIDTH, *sample.shape), random_state=0)
    ours = [(vectors - centre) @ components.T for vectors in sources.features]
    return ours, [(vectors - centre) @ components.T for vectors in target.features]


def _moving_alike(distances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Pairs, as rows and columns: the nearer half of the target's episodes, each with its nearest."""
    least = distances.min(axis=0)
    columns = np.flatnonzero(least <= np.median(least))
    return distances.argmin(axis=0)[columns], columns


def _batches(episodes: Sequence[int]) -> list[Sequence[int]]:
    return [episodes[batch] for batch in batches(len(episodes), EPISODES_PER_BATCH)]
