"""Put every episode through the checks that need no peers. Of several faults, the one that is tried first is named."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

import numpy as np

from lerobot_sieve.dataset.episodes import Dataset
from lerobot_sieve.dataset.reading.motion import Motion
from lerobot_sieve.selection.faults.screening.cameras import DEAD_CAMERA, Watched, camera_verdicts
from lerobot_sieve.selection.faults.screening.copies import originals_of
from lerobot_sieve.selection.faults.screening.following import FollowingCheck
from lerobot_sieve.selection.faults.screening.glances import Glances
from lerobot_sieve.selection.faults.screening.jumps import JumpCheck
from lerobot_sieve.selection.faults.screening.moves import moves_between
from lerobot_sieve.selection.faults.screening.outcomes import labelled_outcomes
from lerobot_sieve.selection.faults.screening.stillness import empty_take
from lerobot_sieve.selection.faults.verdict import Verdict
from lerobot_sieve.selection.joints.sample import Sample
from lerobot_sieve.selection.joints.tolerances import Tolerances
from lerobot_sieve.selection.tasks import source_numbers
from lerobot_sieve.selection.trimming.trim import Trimming
from lerobot_sieve.support.cache import Cache, digest

SCREENING_VERSION = 2  # Raise it whenever the same motion and glances could get other verdicts.
MOTION = ""  # In place of a camera's name.

Verdicts = dict[int, Verdict]  # By position.


@dataclass(frozen=True, kw_only=True)
class Screening:
    """Episodes are known by their position."""

    originals: np.ndarray  # (episodes,): the episode that each is a copy of, or else itself.
    verdicts: Verdicts = field(default_factory=dict)
    successes: frozenset[int] = frozenset()  # By the dataset's own labels.
    dead_in: Mapping[str, list[int]] = field(default_factory=dict)  # By camera.

    @staticmethod
    def skipped(episode_count: int) -> "Screening":
        return Screening(originals=np.arange(episode_count))

    @property
    def has_passed(self) -> np.ndarray:
        """(episodes,): whether it is no copy, and has no fault so far."""
        has_passed = self.originals == np.arange(len(self.originals))
        has_passed[[at for at, verdict in self.verdicts.items() if verdict.is_sure]] = False
        return has_passed

    def fingerprint(self) -> bytes:
        return digest(self.originals.tobytes(), sorted(self.verdicts.items()), sorted(self.successes))


@dataclass(frozen=True, kw_only=True)
class Signals:
    """Of the trimmed episodes."""

    motion: Motion
    tolerances: Tolerances
    is_hand: np.ndarray  # (channels,)
    glances: Mapping[str, list[Glances]]  # By camera. These alone still cover the whole episodes.


def screen(trimming: Trimming, signals: Signals, cache_dir: Path | None) -> Screening:
    dataset = trimming.dataset
    by_source = _cached_verdicts(trimming, signals, Cache(cache_dir, "screenings"))
    failures, successes = labelled_outcomes(trimming.whole)
    labelled = {at: _failure(wording, dataset, at) for at, wording in failures.items()}
    verdicts = _first_of_each([*by_source.values(), labelled], len(dataset.episodes))
    dead_in = {}
    for camera in signals.glances:
        dead_in[camera] = [at for at, verdict in by_source[camera].items() if verdict.kind == DEAD_CAMERA]
    return Screening(
        originals=originals_of(trimming, signals.motion, Cache(cache_dir, "videos")),
        verdicts=verdicts,
        successes=frozenset(successes),
        dead_in=dead_in,
    )


def _failure(wording: str, dataset: Dataset, at: int) -> Verdict:
    length = dataset.episodes[at].length
    return Verdict(kind="failure", wording=wording, start=length - 1, end=length)


def _first_of_each(by_source: list[Verdicts], episode_count: int) -> Verdicts:
    """Dropping every episode helps nobody, so what would leave none is only reported, and left to the user."""
    faults: Verdicts = {}
    oddities: Verdicts = {}
    for found in by_source:
        if len(faults.keys() | found.keys()) < episode_count:
            faults = found | faults
        else:
            oddities = {at: replace(verdict, is_sure=False) for at, verdict in found.items()} | oddities
    return oddities | faults


def _cached_verdicts(trimming: Trimming, signals: Signals, cache: Cache) -> dict[str, Verdicts]:
    """Those of the motion, and then those of each camera."""
    glances = [(camera, *(one.fingerprint for one in of_episodes)) for camera, of_episodes in signals.glances.items()]
    known = (signals.motion.fingerprint, signals.tolerances.sizes.tobytes(), signals.is_hand.tobytes(), glances)
    sources = source_numbers(trimming.whole).tobytes()
    key = digest(SCREENING_VERSION, *known, trimming.stretches, trimming.whole.fps, sources)
    if key not in cache:
        found = {MOTION: _motion_verdicts(signals, trimming.whole.fps)}
        found |= {camera: _camera_verdicts(camera, trimming, signals) for camera in signals.glances}
        cache.update([(key, json.dumps(found, default=asdict).encode())])
    stored = json.loads(cache[key])
    return {source: {int(at): Verdict(**one) for at, one in found.items()} for source, found in stored.items()}


def _motion_verdicts(signals: Signals, fps: float) -> Verdicts:
    motion = signals.motion
    if not motion.channels:
        return {}
    sample = Sample(motion)
    jumps = JumpCheck(sample, signals.tolerances, fps, signals.is_hand)
    following = FollowingCheck(sample, signals.tolerances, signals.is_hand)
    verdicts = {}
    for at, values in enumerate(motion.by_episode(motion.values)):
        verdict = empty_take(values, signals.tolerances, fps) or jumps.check(values) or following.check(values)
        if verdict:
            verdicts[at] = verdict
    return verdicts


def _camera_verdicts(camera: str, trimming: Trimming, signals: Signals) -> Verdicts:
    motion = signals.motion
    watched = []
    for take, whole, values in zip(
        trimming.takes, signals.glances[camera], motion.by_episode(motion.values), strict=True
    ):
        glances = whole.within(take.stretches[0])
        watched.append(Watched(glances=glances, moves=_moves_of_robot(values, glances.rows, signals.tolerances)))
    return camera_verdicts(camera, watched, Sample(motion).positions, source_numbers(trimming.whole))


def _moves_of_robot(values: np.ndarray, rows: np.ndarray, tolerances: Tolerances) -> np.ndarray:
    """A command shows in no picture until the robot obeys it."""
    moves = moves_between(values, rows, tolerances)
    is_evidence = ~tolerances.is_action | tolerances.is_rate
    return moves[:, is_evidence] if is_evidence.any() else moves
