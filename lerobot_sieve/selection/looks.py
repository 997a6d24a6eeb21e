"""How episodes look through one camera: the features of their segments, and their first and last pictures."""

import tempfile
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace

import numpy as np

from lerobot_sieve.dataset.episodes import Dataset
from lerobot_sieve.dataset.recipes import DescribedBy
from lerobot_sieve.encoders.job import Encoder, EncodingJob
from lerobot_sieve.encoders.models import find_model
from lerobot_sieve.encoders.segments import describe_footage, input_side
from lerobot_sieve.encoders.settings import THUMBNAILS, VJEPA_IMAGE_SIZE
from lerobot_sieve.encoders.thumbnails import describe_by_thumbnails, described_rows, thumbnails
from lerobot_sieve.selection.cutting.movement import Movement
from lerobot_sieve.selection.live_footage import BorrowedFeatures, stand_ins
from lerobot_sieve.selection.settings import SelectSettings
from lerobot_sieve.support.cache import Cache
from lerobot_sieve.support.progress import say

Cuts = dict[int, np.ndarray]  # By episode index.


@dataclass(frozen=True, kw_only=True)
class Features:
    vectors: Sequence[np.ndarray]
    described_by: DescribedBy
    undecodable: Mapping[int, str] = field(default_factory=dict)  # What is wrong with those episodes, by index.


def by_footage(
    dataset: Dataset,
    movement: Movement,
    camera: str,
    dead: list[int],
    encoder: Encoder | None,
    settings: SelectSettings,
) -> Features:
    """`dead` are the positions of the episodes in which this camera is, and `encoder` is the user's own."""
    live, lenders = np.unique(stand_ins(dataset, dead), return_inverse=True)
    cuts = {dataset.episodes[at].index: movement.cuts[at] for at in live}
    if encoder is None and settings.model == THUMBNAILS:
        features = _by_thumbnails(dataset.only(cuts), cuts, camera, settings)
    else:
        features = _by_encoder(dataset.only(cuts), cuts, camera, encoder, settings)
    if not dead:
        return features
    return replace(features, vectors=BorrowedFeatures(features.vectors, lenders, movement.segment_counts))


def end_looks(
    dataset: Dataset, camera: str | None, movement: Movement, features: Features, settings: SelectSettings
) -> np.ndarray:
    """(episodes, 2, pixels): thumbnails of the first and last frames. There are no pixels if any is lacking."""
    no_looks = np.zeros((len(dataset.episodes), 2, 0), np.uint8)
    if camera is None:
        return no_looks
    rows_of = {episode.index: np.array([0, episode.length - 1]) for episode in dataset.episodes}
    if features.described_by.get("model") == THUMBNAILS:  # Those are in the cache, and include both ends.
        rows_of = described_rows(dataset, dict(zip(rows_of, movement.cuts, strict=True)))
    looks = []
    for pictures in thumbnails(dataset, camera, rows_of, Cache(settings.cache_dir, "videos"), settings.engine):
        if not len(pictures):
            return no_looks
        looks.append(pictures[[0, -1]])
    return np.stack(looks)


def _by_thumbnails(dataset: Dataset, cuts: Cuts, camera: str, settings: SelectSettings) -> Features:
    say(f"Camera: {camera}.")
    cache = Cache(settings.cache_dir, "videos")
    vectors, undecodable = describe_by_thumbnails(dataset, camera, cuts, cache, settings.engine)
    return Features(vectors=vectors, described_by=DescribedBy(model=THUMBNAILS, camera=camera), undecodable=undecodable)


def _by_encoder(
    dataset: Dataset, cuts: Cuts, camera: str, encoder: Encoder | None, settings: SelectSettings
) -> Features:
    side = input_side(dataset, camera, settings.encoder.image_size or VJEPA_IMAGE_SIZE)
    if encoder is None:
        model = find_model(settings.model)
        job = EncodingJob(model, side, settings.device)
        described_by = DescribedBy(model=model.name, revision=model.revision, camera=camera, image_size=side)
    else:
        job = EncodingJob(encoder, side, settings.device)
        described_by = DescribedBy(encoder=type(encoder).__name__, camera=camera, image_size=side)
    say(f"Camera: {camera}, at {side} px.")

    if encoder is None or hasattr(encoder, "cache_key"):
        cache = Cache(settings.cache_dir, "features")
        vectors, undecodable = describe_footage(dataset, camera, cuts, job, cache, settings.engine)
        return Features(vectors=vectors, described_by=described_by, undecodable=undecodable)
    # Nothing would tell this encoder's features from another's, so its cache lasts only for this call.
    with tempfile.TemporaryDirectory() as scratch, closing(Cache(scratch, "features")) as cache:
        vectors, undecodable = describe_footage(dataset, camera, cuts, job, cache, settings.engine)
        return Features(vectors=list(vectors), described_by=described_by, undecodable=undecodable)
