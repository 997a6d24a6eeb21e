"""Cut a dataset's episodes into segments and describe them: all that a ranking needs from the files."""

import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from lerobot_sieve.dataset.episodes import Dataset
from lerobot_sieve.dataset.features import NUMERIC_DTYPES, choose_camera
from lerobot_sieve.dataset.reading.inspect_rows import inspect_rows
from lerobot_sieve.dataset.reading.inspect_videos import inspect_videos
from lerobot_sieve.dataset.reading.motion import Motion, read_motion
from lerobot_sieve.dataset.reading.opening import refuse_broken
from lerobot_sieve.encoders.frame_values import describe_frames
from lerobot_sieve.encoders.models import Model, find_model
from lerobot_sieve.encoders.segments import Encoder, EncodingJob, SegmentFeatures, describe_footage, input_side
from lerobot_sieve.selection.cutting import cuts as cutting
from lerobot_sieve.selection.cutting.grippers import find_grippers
from lerobot_sieve.selection.faults.gait import standardised
from lerobot_sieve.selection.settings import SelectSettings
from lerobot_sieve.support.cache import Cache, digest
from lerobot_sieve.support.errors import SieveError, unknown_name
from lerobot_sieve.support.progress import say

# The name of a column, or an array for each episode index: (frames, width), or one vector for the whole episode.
Embeddings = str | Mapping[int, np.ndarray] | Sequence[np.ndarray] | np.ndarray


@dataclass(frozen=True)
class Movement:
    """Per-frame arrays hold all episodes end to end."""

    starts: np.ndarray
    positions: np.ndarray  # Standardised, and without the hands.
    commands: np.ndarray
    traces: np.ndarray  # (frames, grippers)
    cuts: list[np.ndarray]
    flips: np.ndarray  # (episodes,): of all grippers together.
    grippers: list[str]


@dataclass(frozen=True)
class Description:
    dataset: Dataset
    movement: Movement
    features: Sequence[np.ndarray]
    camera: str | None
    described_by: dict[str, Any]

    def fingerprint(self) -> bytes:
        """Of all that a ranking depends on."""
        features, movement = self.features, self.movement
        parts = features.keys if isinstance(features, SegmentFeatures) else [part.tobytes() for part in features]
        arrays = movement.starts, movement.positions, movement.commands, movement.flips
        return digest(*parts, *(array.tobytes() for array in arrays), [e.task for e in self.dataset.episodes])


def describe(
    dataset: Dataset, settings: SelectSettings, encoder: Encoder | None, embeddings: Embeddings | None
) -> Description:
    dataset = inspect_rows(dataset)
    camera = choose_camera(dataset.features, settings.camera)
    needed = [camera] if camera and embeddings is None else []
    cameras = needed if dataset.store.is_remote and not settings.skip_broken else dataset.video_keys
    dataset = inspect_videos(dataset, cameras, Cache(settings.cache_dir, "videos"))
    asked_columns = {entry.rpartition(":")[0] or entry for entry in map(str, settings.gripper or ())}
    also = [
        name for name, f in dataset.features.items() if name in asked_columns and f.dtype.startswith(NUMERIC_DTYPES)
    ]
    dataset, motion = read_motion(dataset, also)
    refuse_broken(dataset, settings.skip_broken)
    movement = _movement(motion, dataset.info.get("robot_type"), settings.gripper)

    if embeddings is not None:
        values = _embedded_frames(dataset, embeddings)
        if all(len(frames) == 1 for frames in values):
            movement = replace(movement, cuts=[np.zeros(0, np.int64)] * len(values))
        return Description(dataset, movement, describe_frames(values, movement.cuts, 3), camera, {"embeddings": True})
    if camera is None:
        if not motion.channels:
            raise SieveError("The dataset has no camera, state or action to go by. Use --method=random or shortest.")
        say("No camera: describing segments by state and action.")
        features = describe_frames(motion.by_episode(standardised(motion.values)), movement.cuts)
        return Description(dataset, movement, features, None, {"motion": True})

    job = EncodingJob(
        encoder or find_model(settings.encoder.model),
        input_side(dataset, camera, settings.encoder.image_size),
        settings.device,
    )
    say(f"Camera: {camera}, at {job.side} px.")
    cuts = {episode.index: starts for episode, starts in zip(dataset.episodes, movement.cuts, strict=True)}
    with tempfile.TemporaryDirectory() as scratch:
        is_cached = encoder is None or hasattr(encoder, "cache_key")
        cache = Cache(settings.cache_dir if is_cached else scratch, "features")
        stored, broken = describe_footage(dataset, camera, cuts, job, cache, settings.engine)
        features = stored if is_cached else list(stored)  # type: ignore[assignment]
        if not is_cached:
            cache.close()  # Windows cannot remove a file that is open.
    if broken:
        return describe(dataset.without(broken), settings, encoder, embeddings)
    model = job.encoder
    named = (
        {"model": model.name, "revision": model.revision}
        if isinstance(model, Model)
        else {"encoder": type(model).__name__}
    )
    return Description(dataset, movement, features, camera, named | {"camera": camera, "image_size": job.side})


def _movement(motion: Motion, robot_type: str | None, asked: list[str] | None) -> Movement:
    grippers, hands = find_grippers(motion, robot_type, asked)
    in_hands = {channel for hand in hands for channel in hand.channels}
    is_arm = np.array([channel not in in_hands for channel in motion.channels], bool)
    is_state, is_command = is_arm & ~motion.is_action, is_arm & motion.is_action
    positions = standardised(motion.values[:, is_state if is_state.any() else is_command])
    commands = standardised(motion.values[:, is_command]) if is_state.any() and is_command.any() else positions
    if grippers:
        say(f"Cutting where these flip: {', '.join(str(gripper.hand) for gripper in grippers)}.")
        by_hand = [[cutting.flips(trace, g.swing) for trace in motion.by_episode(g.trace)] for g in grippers]
        cuts = [cutting.merged(hands_flips) for hands_flips in zip(*by_hand, strict=True)]
    else:
        say("No gripper moves: cutting at pauses in the motion.")
        cuts = [cutting.pauses(part) for part in motion.by_episode(positions)]
    flips = np.array([len(starts) if grippers else 0 for starts in cuts])
    traces = np.column_stack([gripper.trace for gripper in grippers] or [positions[:, :0]])
    return Movement(
        motion.starts, positions, commands, traces, cuts, flips, [str(gripper.hand) for gripper in grippers]
    )


def _embedded_frames(dataset: Dataset, embeddings: Embeddings) -> list[np.ndarray]:
    if isinstance(embeddings, str):
        if embeddings not in dataset.features or not dataset.features[embeddings].dtype.startswith("float"):
            raise unknown_name(
                "embeddings column", embeddings, (k for k, f in dataset.features.items() if "float" in f.dtype)
            )
        arrays = [
            np.reshape(dataset.conformed(e, embeddings, rows[embeddings]), (e.length, -1))
            for e, rows in dataset.rows([embeddings])
        ]
    else:
        try:
            arrays = [np.atleast_2d(np.asarray(embeddings[episode.index], np.float32)) for episode in dataset.episodes]
        except LookupError as error:
            raise SieveError("embeddings needs an entry for every episode index.") from error
    is_per_episode = all(len(array) == 1 for array in arrays)
    for episode, array in zip(dataset.episodes, arrays, strict=True):
        shape = (1 if is_per_episode else episode.length, arrays[0].shape[-1])
        if array.shape != shape or not np.isfinite(array).all():
            raise SieveError(
                f"embeddings of episode {episode.index} must be finite and of shape {shape}, not {array.shape}."
            )
    return arrays
