"""Trim the episodes, cut them into segments, and describe each segment by embeddings, by footage or by motion."""

import tempfile
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace

import numpy as np

from lerobot_sieve.dataset.episodes import Dataset
from lerobot_sieve.dataset.features import choose_camera
from lerobot_sieve.dataset.reading.motion import Motion
from lerobot_sieve.dataset.recipes import DescribedBy
from lerobot_sieve.encoders.frame_values import describe_frames
from lerobot_sieve.encoders.models import Model, find_model
from lerobot_sieve.encoders.segments import Encoder, EncodingJob, SegmentFeatures, describe_footage, input_side
from lerobot_sieve.selection.cutting.cuts import no_cuts
from lerobot_sieve.selection.cutting.movement import Movement, cut_into_segments
from lerobot_sieve.selection.embeddings import Embeddings, is_one_vector_each, read_embeddings
from lerobot_sieve.selection.inspecting import Inspected, without_undecodable
from lerobot_sieve.selection.settings import SelectSettings
from lerobot_sieve.selection.standardising import standardised
from lerobot_sieve.selection.trimming.trim import Trimming, trimmed_as_asked
from lerobot_sieve.support.cache import Cache, digest
from lerobot_sieve.support.errors import SieveError
from lerobot_sieve.support.progress import say

EMBEDDINGS_PER_SEGMENT = 3  # Those of its start, middle and end, as in the paper.


@dataclass(frozen=True, kw_only=True)
class Description:
    """All that a ranking needs from the files."""

    trimming: Trimming
    movement: Movement
    features: Sequence[np.ndarray]  # For each episode, (segments, width).
    camera: str | None  # The report's pictures come from it too.
    described_by: DescribedBy

    @property
    def dataset(self) -> Dataset:
        """The episodes that are described, as trimming leaves them. The movement counts their frames."""
        return self.trimming.dataset

    def fingerprint(self) -> bytes:
        """Differs whenever anything that a ranker reads does."""
        if isinstance(self.features, SegmentFeatures):
            features = self.features.keys
        else:
            features = [vectors.tobytes() for vectors in self.features]
        movement = self.movement
        arrays = (movement.starts, movement.positions, movement.commands, movement.flips, movement.segment_starts)
        tasks = [episode.task for episode in self.dataset.episodes]
        return digest(*features, *(array.tobytes() for array in arrays), tasks)


def describe(
    inspected: Inspected, settings: SelectSettings, encoder: Encoder | None, embeddings: Embeddings | None
) -> Description:
    """Describe the competing episodes. With --skip_broken, those whose frames do not decode are left out."""
    trimming = trimmed_as_asked(inspected, settings)
    dataset = trimming.dataset
    motion = trimming.trimmed_motion(inspected.motion)
    camera = choose_camera(dataset.features, settings.camera)
    movement = cut_into_segments(motion, dataset.robot_type, settings.gripper)
    if embeddings is not None:
        return _by_embeddings(trimming, movement, camera, embeddings)
    if camera is None:
        return _by_motion(trimming, motion, movement)

    side = input_side(dataset, camera, settings.encoder.image_size)
    job = EncodingJob(encoder or find_model(settings.encoder.model), side, settings.device)
    say(f"Camera: {camera}, at {side} px.")
    features, undecodable = _encoded(dataset, movement, camera, job, settings)
    if undecodable:
        # The waits, the grippers and the scales were found with those episodes, so all is done again without them.
        return describe(without_undecodable(inspected, undecodable, settings), settings, encoder, embeddings)
    return Description(
        trimming=trimming, movement=movement, features=features, camera=camera, described_by=_record_of(job, camera)
    )


def _by_embeddings(trimming: Trimming, movement: Movement, camera: str | None, embeddings: Embeddings) -> Description:
    arrays = read_embeddings(trimming.whole, embeddings)
    if is_one_vector_each(arrays):
        movement = replace(movement, cuts=[no_cuts()] * len(arrays))
    else:
        arrays = [take.kept(array) for take, array in zip(trimming.takes, arrays, strict=True)]
    features = describe_frames(arrays, movement.cuts, EMBEDDINGS_PER_SEGMENT)
    described_by = DescribedBy(embeddings=True)
    return Description(
        trimming=trimming, movement=movement, features=features, camera=camera, described_by=described_by
    )


def _by_motion(trimming: Trimming, motion: Motion, movement: Movement) -> Description:
    if not motion.channels:
        raise SieveError("The dataset has no camera, state or action to go by. Use --method=random or shortest.")
    say("No camera: describing segments by state and action.")
    features = describe_frames(motion.by_episode(standardised(motion.values)), movement.cuts)
    described_by = DescribedBy(motion=True)
    return Description(trimming=trimming, movement=movement, features=features, camera=None, described_by=described_by)


def _encoded(
    dataset: Dataset, movement: Movement, camera: str, job: EncodingJob, settings: SelectSettings
) -> tuple[Sequence[np.ndarray], dict[int, str]]:
    """The features of the episodes whose frames decode, and by index what is wrong with the others."""
    cuts_by_index = {episode.index: cuts for episode, cuts in zip(dataset.episodes, movement.cuts, strict=True)}
    if isinstance(job.encoder, Model) or hasattr(job.encoder, "cache_key"):
        cache = Cache(settings.cache_dir, "features")
        return describe_footage(dataset, camera, cuts_by_index, job, cache, settings.engine)
    # Nothing would tell this encoder's features from another's, so its cache lasts only for this call.
    with tempfile.TemporaryDirectory() as scratch, closing(Cache(scratch, "features")) as cache:
        features, undecodable = describe_footage(dataset, camera, cuts_by_index, job, cache, settings.engine)
        return list(features), undecodable


def _record_of(job: EncodingJob, camera: str) -> DescribedBy:
    if isinstance(job.encoder, Model):
        return DescribedBy(model=job.encoder.name, revision=job.encoder.revision, camera=camera, image_size=job.side)
    return DescribedBy(encoder=type(job.encoder).__name__, camera=camera, image_size=job.side)
