"""Describe the target as the sources were described, and find those of its episodes that are worth matching."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from lerobot_sieve.dataset.episodes import Dataset
from lerobot_sieve.dataset.features import camera_keys
from lerobot_sieve.dataset.reading.motion import Motion
from lerobot_sieve.encoders.job import Encoder
from lerobot_sieve.selection.cutting.grippers import find_grippers
from lerobot_sieve.selection.cutting.movement import cut_into_segments
from lerobot_sieve.selection.describing import Description, describe
from lerobot_sieve.selection.embeddings import Embeddings
from lerobot_sieve.selection.inspecting import Inspected
from lerobot_sieve.selection.joints.sample import SAMPLED_EPISODES
from lerobot_sieve.selection.joints.standardising import on_its_own_scale
from lerobot_sieve.selection.like.shared_motion import Recording, SharedJoints, shared_joints
from lerobot_sieve.selection.ranking.ranker import Candidates
from lerobot_sieve.selection.ranking.rankers import ranker_for
from lerobot_sieve.selection.settings import SelectSettings
from lerobot_sieve.support.arrays import evenly
from lerobot_sieve.support.errors import SieveError
from lerobot_sieve.support.progress import quietly, say

MAX_MATCHED_EPISODES = 500  # Bounds the time and the memory, which grow with this times the sources' episodes.


@dataclass(frozen=True, kw_only=True)
class Target:
    description: Description
    episodes: np.ndarray  # The positions of those to match: all but its faults and copies.
    joints: SharedJoints | None  # None if its motion is not to be compared.


def described_target(
    inspected: Inspected,
    sources: Description,
    settings: SelectSettings,
    encoder: Encoder | None,
    embeddings: Embeddings | None,
) -> Target:
    """`settings` are those of the sources."""
    recording = Recording(dataset=inspected.competing, motion=inspected.motion)
    joints = shared_joints(Recording(dataset=sources.dataset, motion=sources.motion), recording, settings.same_units)
    cut = None if joints is None else partial(_cuts_among_sources, sources, joints, settings)
    own_settings = _settings_for(inspected.competing, sources, settings)
    with quietly():  # Its own grippers are not the ones that cut it.
        description = describe(inspected, own_settings, encoder, embeddings, cut)
        ranking = ranker_for(own_settings).rank(Candidates(dataset=description.dataset, description=description))
    worthy = np.flatnonzero(ranking.is_worthy)
    if not len(worthy):
        raise SieveError("Every episode has a fault, so there is nothing to match.")
    if len(worthy) < len(ranking.order):
        say(f"{len(ranking.order) - len(worthy):,} of its episodes are faulty or copies, and are not matched.")
    if len(worthy) > MAX_MATCHED_EPISODES:
        say(f"{MAX_MATCHED_EPISODES} evenly spaced episodes stand for it.")
    return Target(description=description, episodes=worthy[evenly(len(worthy), MAX_MATCHED_EPISODES)], joints=joints)


def _settings_for(target: Dataset, sources: Description, settings: SelectSettings) -> SelectSettings:
    """The sources' camera if the target has it, at the same size. Its grippers matter only to its own verdicts."""
    camera = sources.camera if sources.camera in camera_keys(target.features) else None
    side = sources.described_by.get("image_size", settings.encoder.image_size)
    encoder = replace(settings.encoder, image_size=side)
    return replace(settings, camera="none" if sources.camera is None else camera, encoder=encoder, gripper=None)


def _cuts_among_sources(
    sources: Description, joints: SharedJoints, settings: SelectSettings, target: Motion
) -> list[np.ndarray]:
    """A few episodes of one task may use no gripper, and would alone be cut at other moments than their likes."""
    sampled = sources.motion.sampled(SAMPLED_EPISODES)
    motion = joints.together(sources.motion.of_episodes(sampled), target)
    dataset = sources.dataset
    with quietly():
        grippers = find_grippers(motion, dataset.robot_type, settings.gripper)
        movement = cut_into_segments(motion, on_its_own_scale(motion, dataset), grippers, dataset.fps)
    return movement.cuts[len(sampled) :]
