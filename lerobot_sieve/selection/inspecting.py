"""Check the eligible episodes before the long work, and refuse or skip those that are broken.

A held-out split is inspected with the other episodes, since all must agree on their columns and picture sizes.
From the Hub, a file is downloaded only when a step needs it, and `Selection.write` inspects the rest of what is kept.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from lerobot_sieve.dataset.episodes import Dataset
from lerobot_sieve.dataset.features import NUMERIC_DTYPES, choose_camera
from lerobot_sieve.dataset.reading.inspection import ValueCheck, every_camera, whole_episodes
from lerobot_sieve.dataset.reading.motion import Motion, non_finite_motion, read_motion
from lerobot_sieve.selection.choices import Choices
from lerobot_sieve.selection.eligibility import Eligible
from lerobot_sieve.selection.joints.angles import with_angles_unwrapped
from lerobot_sieve.selection.joints.tolerances import Tolerances, learn_tolerances
from lerobot_sieve.selection.settings import SelectSettings
from lerobot_sieve.support.errors import SieveError, abridged


@dataclass(frozen=True, kw_only=True)
class Inspected:
    eligible: Eligible  # What is written comes from these. They are as listed if a held-out split is still on the Hub.
    competing: Dataset  # Those that are whole, with their rows and frames found.
    motion: Motion  # Of the competing episodes, with its angles unwrapped.

    @cached_property
    def tolerances(self) -> Tolerances:
        return learn_tolerances(self.motion, self.competing.fps, self.competing.robot_type)


def inspect_without_motion(eligible: Eligible, settings: SelectSettings) -> Eligible:
    """The same episodes, less those that are broken."""
    if _can_go_by_listing(eligible, settings):
        return eligible
    whole = _whole(eligible.dataset, eligible.choices, settings, every_camera, non_finite_motion)
    return _narrowed(eligible, whole)


def inspect_with_motion(eligible: Eligible, settings: SelectSettings, *, needs_footage: bool) -> Inspected:
    """Checking the motion means reading it, so this also gives the motion."""

    def cameras_of(dataset: Dataset) -> list[str]:
        camera = choose_camera(dataset.features, settings.camera)  # Refuses a wrong --camera before video is read.
        if not _spares_downloads(dataset, settings) or (camera and settings.screens):
            return every_camera(dataset)
        return [camera] if camera and needs_footage else []

    reader = _MotionReader(eligible, settings)
    if eligible.held_out and _can_go_by_listing(eligible, settings):
        competing = _whole(eligible.competing, eligible.choices, settings, cameras_of, reader.check)
        return Inspected(eligible=eligible, competing=competing, motion=with_angles_unwrapped(reader.motion))
    whole = _whole(eligible.dataset, eligible.choices, settings, cameras_of, reader.check)
    eligible = _narrowed(eligible, whole)
    return Inspected(eligible=eligible, competing=eligible.competing, motion=with_angles_unwrapped(reader.motion))


def without_undecodable(inspected: Inspected, problems: Mapping[int, str], settings: SelectSettings) -> Inspected:
    """Refuse or skip the episodes whose damage showed only when their frames were decoded."""
    choices = inspected.eligible.choices
    competing = _whole(inspected.competing.without(problems), choices, settings, _inspected_cameras, None)
    is_whole = np.array([episode.index not in problems for episode in inspected.competing.episodes])
    is_frame_kept = np.repeat(is_whole, inspected.competing.lengths)
    starts = np.append(0, np.cumsum(competing.lengths))
    motion = replace(inspected.motion, values=inspected.motion.values[is_frame_kept], starts=starts)
    return replace(inspected, competing=competing, motion=motion)


class _MotionReader:
    """A check for NaN and infinity that keeps the competing episodes' motion, so that it is read only once."""

    motion: Motion  # Set by `check`.

    def __init__(self, eligible: Eligible, settings: SelectSettings) -> None:
        self._eligible = eligible
        self._settings = settings

    def check(self, dataset: Dataset) -> dict[int, str]:
        eligible = replace(self._eligible, dataset=dataset)
        finite, self.motion = read_motion(eligible.competing, self._gripper_columns(dataset))
        if not eligible.held_out:
            return finite.broken
        return finite.broken | non_finite_motion(dataset.only(eligible.held_out))

    def _gripper_columns(self, dataset: Dataset) -> list[str]:
        """--gripper may name a column that is neither state nor action."""
        asked = {entry.rpartition(":")[0] or entry for entry in self._settings.gripper or ()}
        numeric = [name for name, feature in dataset.features.items() if feature.dtype.startswith(NUMERIC_DTYPES)]
        return [name for name in numeric if name in asked]


def _spares_downloads(dataset: Dataset, settings: SelectSettings) -> bool:
    """--skip_broken needs every file at once, or an episode could turn out broken after it was chosen."""
    return dataset.store.is_remote and not settings.skip_broken


def _can_go_by_listing(eligible: Eligible, settings: SelectSettings) -> bool:
    """Whether the episodes that need no describing can stay on the Hub until they are written."""
    lists_every_length = all(episode.length for episode in eligible.dataset.episodes)
    return _spares_downloads(eligible.dataset, settings) and lists_every_length and not eligible.dataset.broken


def _inspected_cameras(dataset: Dataset) -> list[str]:
    return list(dataset.inspected_cameras)


def _whole(
    dataset: Dataset,
    choices: Choices,
    settings: SelectSettings,
    cameras_of: Callable[[Dataset], list[str]],
    value_check: ValueCheck | None,
) -> Dataset:
    whole = whole_episodes(
        dataset,
        skip_broken=settings.skip_broken,
        unwanted=choices.excluded,
        cache_dir=settings.cache_dir,
        cameras_of=cameras_of,
        value_check=value_check,
    )
    broken_pins = whole.labels(sorted(choices.pinned & whole.broken.keys()))
    if broken_pins:
        raise SieveError(
            f"--include_episodes: episode {abridged(broken_pins)} is broken. Repair it, or take it off the list."
        )
    return whole


def _narrowed(eligible: Eligible, whole: Dataset) -> Eligible:
    eligible = replace(eligible, dataset=whole)
    if all(episode.index in eligible.choices.excluded for episode in eligible.competing.episodes):
        raise SieveError("No episode is whole outside the held-out splits. Repair the dataset, or download it again.")
    return eligible
