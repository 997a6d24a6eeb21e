"""Trim, cut and screen the episodes, and describe each segment by embeddings, by footage or by motion."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress

import numpy as np

from lerobot_sieve.dataset.episodes import Dataset
from lerobot_sieve.dataset.features import Channel, choose_camera, colour_cameras
from lerobot_sieve.dataset.reading.motion import Motion
from lerobot_sieve.dataset.recipes import DescribedBy
from lerobot_sieve.encoders.frame_values import describe_frames
from lerobot_sieve.encoders.job import Encoder
from lerobot_sieve.encoders.segments import SegmentFeatures
from lerobot_sieve.selection.cutting.cuts import no_cuts
from lerobot_sieve.selection.cutting.grippers import find_grippers
from lerobot_sieve.selection.cutting.movement import Movement, cut_into_segments
from lerobot_sieve.selection.embeddings import Embeddings, is_one_vector_each, read_embeddings
from lerobot_sieve.selection.faults.screening.glances import Glances, glance_through
from lerobot_sieve.selection.faults.screening.screen import Screening, Signals, screen
from lerobot_sieve.selection.inspecting import Inspected, without_undecodable
from lerobot_sieve.selection.joints.standardising import standardised
from lerobot_sieve.selection.live_footage import BorrowedFeatures, live_camera
from lerobot_sieve.selection.looks import Features, by_footage, end_looks
from lerobot_sieve.selection.settings import SelectSettings
from lerobot_sieve.selection.tasks import source_numbers
from lerobot_sieve.selection.trimming.trim import Trimming, trimmed_as_asked
from lerobot_sieve.support.cache import Cache, digest
from lerobot_sieve.support.errors import SieveError
from lerobot_sieve.support.progress import say

EMBEDDINGS_PER_SEGMENT = 3  # Those of its start, middle and end, as in the paper.


@dataclass(frozen=True, kw_only=True)
class Description:
    """All that a ranking needs from the files."""

    trimming: Trimming
    motion: Motion  # As recorded, less the waits.
    movement: Movement
    hand_channels: frozenset[Channel] = frozenset()
    screening: Screening
    features: Sequence[np.ndarray]  # For each episode, (segments, width).
    end_looks: np.ndarray  # (episodes, 2, pixels): thumbnails of the first and last frames. There may be no pixels.
    camera: str | None  # The report's pictures come from it too.
    described_by: DescribedBy

    @property
    def dataset(self) -> Dataset:
        """The episodes that are described, as trimming leaves them. The movement counts their frames."""
        return self.trimming.dataset

    @cached_property
    def source_numbers(self) -> np.ndarray:
        return source_numbers(self.dataset)

    @property
    def readable_camera(self) -> str | None:
        return self.camera if self.camera and self.dataset.is_at_hand(self.camera) else None

    def fingerprint(self) -> bytes:
        """Differs whenever anything that a ranker reads does."""
        movement = self.movement
        arrays = (movement.starts, movement.positions, movement.commands, movement.traces, movement.openings)
        contents = [array.tobytes() for array in (*arrays, movement.segment_starts, self.end_looks)]
        contents.append(self.source_numbers.tobytes())
        tasks = [episode.task for episode in self.dataset.episodes]
        known = (tasks, movement.fps, movement.grippers, self.screening.fingerprint())
        return digest(*_identities(self.features), *contents, *known)


def describe(
    inspected: Inspected,
    settings: SelectSettings,
    encoder: Encoder | None,
    embeddings: Embeddings | None,
    cut: Callable[[Motion], list[np.ndarray]] | None = None,
) -> Description:
    """Describe the competing episodes. With --skip_broken, those whose frames do not decode are left out.

    `cut` gives each episode's cuts from the trimmed motion, in place of those that its own grippers would give.
    """

    def without(undecodable: Mapping[int, str]) -> Description:
        """The waits, the grippers and the scales were found with those episodes, so all is done again."""
        return describe(without_undecodable(inspected, undecodable, settings), settings, encoder, embeddings, cut)

    glances, undecodable = _glances(inspected.competing, settings)
    if undecodable:
        return without(undecodable)
    trimming = trimmed_as_asked(inspected, settings)
    dataset = trimming.dataset
    motion = trimming.trimmed_motion(inspected.motion)
    grippers = find_grippers(motion, dataset.robot_type, settings.gripper)
    on_one_scale = standardised(motion, inspected.tolerances)
    movement = cut_into_segments(motion, on_one_scale, grippers, dataset.fps)
    if cut is not None:
        movement = replace(movement, cuts=cut(motion))

    screening = Screening.skipped(len(dataset.episodes))
    if settings.screens:
        signals = Signals(
            motion=motion, tolerances=inspected.tolerances, is_hand=grippers.is_hand(motion), glances=glances
        )
        screening = screen(trimming, signals, settings.cache_dir)
    camera = live_camera(dataset, settings.camera, screening)

    if embeddings is not None:
        arrays = read_embeddings(trimming.whole, embeddings)
        if is_one_vector_each(arrays):
            movement = replace(movement, cuts=[no_cuts()] * len(arrays))
        features = _by_embeddings(arrays, trimming, movement)
    elif camera is None:
        features = _by_motion(motion, on_one_scale, movement)
    else:
        features = by_footage(dataset, movement, camera, screening.dead_in.get(camera, []), encoder, settings)
    if features.undecodable:
        return without(features.undecodable)
    return Description(
        trimming=trimming,
        motion=motion,
        movement=movement,
        hand_channels=frozenset(compress(motion.channels, grippers.is_hand(motion))),
        screening=screening,
        features=features.vectors,
        end_looks=end_looks(dataset, camera if camera in glances else None, movement, features, settings),
        camera=camera,
        described_by=features.described_by,
    )


def _glances(dataset: Dataset, settings: SelectSettings) -> tuple[dict[str, list[Glances]], dict[int, str]]:
    """Through each colour camera, unless told to use none. Also what is wrong with episodes that do not decode."""
    glances = {}
    undecodable: dict[int, str] = {}
    if settings.screens and choose_camera(dataset.features, settings.camera):
        for camera in colour_cameras(dataset.features):
            cache = Cache(settings.cache_dir, "videos")
            glances[camera], problems = glance_through(dataset, camera, cache, settings.engine)
            undecodable |= problems
    return glances, undecodable


def _identities(features: Sequence[np.ndarray]) -> list[bytes]:
    if isinstance(features, BorrowedFeatures):
        return [*_identities(features.live), features.lenders.tobytes()]
    if isinstance(features, SegmentFeatures):
        return features.keys
    return [vectors.tobytes() for vectors in features]


def _by_embeddings(arrays: list[np.ndarray], trimming: Trimming, movement: Movement) -> Features:
    if not is_one_vector_each(arrays):
        arrays = [take.kept(array) for take, array in zip(trimming.takes, arrays, strict=True)]
    vectors = describe_frames(arrays, movement.cuts, EMBEDDINGS_PER_SEGMENT)
    return Features(vectors=vectors, described_by=DescribedBy(embeddings=True))


def _by_motion(motion: Motion, on_one_scale: np.ndarray, movement: Movement) -> Features:
    if not motion.channels:
        raise SieveError("The dataset has no camera, state or action to go by. Use --method=random or shortest.")
    say("No camera: describing segments by state and action.")
    vectors = describe_frames(motion.by_episode(on_one_scale), movement.cuts)
    return Features(vectors=vectors, described_by=DescribedBy(motion=True))
