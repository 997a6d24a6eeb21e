"""A camera is black, frozen or badly blurred for a stretch in which the robot moves.

A picture that stands still is frozen only if this camera usually sees the joints that are moving. A picture is blurred
only if it is far less sharp than the dullest stretch of a good episode, since a wrist camera is often out of focus.
"""

from dataclasses import dataclass

import numpy as np

from lerobot_sieve.selection.faults.screening.glances import Glances
from lerobot_sieve.selection.faults.screening.moves import CLEAR_MOVE, Run, share_with_effect, worst_run
from lerobot_sieve.selection.faults.verdict import Verdict
from lerobot_sieve.support.arrays import evenly, members_of

DEAD_CAMERA = "dead_camera"
MAX_BLACK = 20  # Of 255.
MAX_FROZEN_CHANGE = 3  # Of 255.
MIN_SEEN_SHARE = 0.8  # Of a joint's clear moves, which change the picture. A robot may leave the view.
MIN_MOVED = 2 * CLEAR_MOVE
MIN_STEPS = 2  # Unless the episode has fewer.
MIN_BLURRED_STEPS = 3
GOOD_EPISODE_QUANTILE = 0.8
MAX_BLURRED_SHARE = 0.5  # Of the sharpness of a good episode's dullest stretch.
MIN_SHARE_OF_SITTING = 0.5  # How far one source can lower that limit for itself. Set by hand.
OF_A_SOURCE = 20  # Episodes, from which its own habits are learnt. Not tuned.


@dataclass(frozen=True, kw_only=True)
class Watched:
    """One episode through one camera."""

    glances: Glances
    moves: np.ndarray  # (glances - 1, channels); see moves_between.

    @property
    def is_unchanged(self) -> np.ndarray:
        """(glances - 1,)"""
        return self.glances.change[1:] <= MAX_FROZEN_CHANGE


@dataclass(frozen=True)
class Sign:
    """That a camera is in a bad state. The arrays are (glances - 1,)."""

    kind: str
    state: str
    is_shown: np.ndarray
    moves: np.ndarray  # Those of the robot that should show.
    min_steps: int


@dataclass(frozen=True, kw_only=True)
class Habits:
    """Of a camera that works."""

    is_seen: np.ndarray  # (channels,): whether their moves show.
    blurred_below: float

    @staticmethod
    def of(episodes: list[Watched]) -> "Habits":
        good_sharpness = np.quantile([_dullest(watched) for watched in episodes], GOOD_EPISODE_QUANTILE)
        return Habits(is_seen=_seen_channels(episodes), blurred_below=MAX_BLURRED_SHARE * good_sharpness)

    def eased_for(self, own: "Habits") -> "Habits":
        """A sitting with dim light or a plain background shows less. One that shows far less is out of focus."""
        blurred_below = np.clip(own.blurred_below, MIN_SHARE_OF_SITTING * self.blurred_below, self.blurred_below)
        return Habits(is_seen=self.is_seen & own.is_seen, blurred_below=blurred_below)


def camera_verdicts(
    camera: str, episodes: list[Watched], distinct: np.ndarray, sources: np.ndarray
) -> dict[int, Verdict]:
    """By position. `distinct` are the positions from which the camera's habits are learnt, and `sources` number all."""
    usual = Habits.of([episodes[at] for at in distinct])
    verdicts = {}
    for members in members_of(sources):
        habits = usual
        if len(members) < len(episodes):
            habits = usual.eased_for(Habits.of([episodes[at] for at in members[evenly(len(members), OF_A_SOURCE)]]))
        for at in members.tolist():
            verdict = _verdict(camera, episodes[at], habits.is_seen, habits.blurred_below)
            if verdict:
                verdicts[at] = verdict
    return verdicts


def _seen_channels(episodes: list[Watched]) -> np.ndarray:
    """(channels,). If the picture never changes in any episode, nothing speaks for the camera."""
    live = [watched for watched in episodes if not watched.is_unchanged.all()]
    if not live:
        return np.ones(episodes[0].moves.shape[1], bool)
    moves = np.concatenate([watched.moves for watched in live])
    has_changed = ~np.concatenate([watched.is_unchanged for watched in live])
    return share_with_effect(moves, has_changed) >= MIN_SEEN_SHARE


def _dullest(watched: Watched) -> float:
    """The sharpness that the camera stays under for a stretch."""
    sharpness = watched.glances.sharpness
    if not len(sharpness):
        return 0.0
    stretches = np.lib.stride_tricks.sliding_window_view(sharpness, min(MIN_BLURRED_STEPS + 1, len(sharpness)))
    return float(stretches.max(axis=1).min())


def _verdict(camera: str, watched: Watched, is_seen: np.ndarray, blurred_below: float) -> Verdict | None:
    glances = watched.glances
    moves = watched.moves.max(axis=1, initial=0)
    seen_moves = watched.moves[:, is_seen].max(axis=1, initial=0)
    signs = (
        Sign(DEAD_CAMERA, "black", _at_both_ends(glances.brightness <= MAX_BLACK), moves, MIN_STEPS),
        Sign(DEAD_CAMERA, "frozen", watched.is_unchanged, seen_moves, MIN_STEPS),
        Sign("blurred_camera", "blurred", _at_both_ends(glances.sharpness < blurred_below), moves, MIN_BLURRED_STEPS),
    )
    for sign in signs:
        if not sign.is_shown.any():
            continue
        run, moved = worst_run(sign.is_shown, sign.moves)
        if moved >= MIN_MOVED and (len(run) >= sign.min_steps or sign.is_shown.all()):
            return _of_run(sign.kind, f"has a {sign.state} camera, {camera}, while the robot moves", run, glances)
    return None


def _at_both_ends(of_glances: np.ndarray) -> np.ndarray:
    return of_glances[1:] & of_glances[:-1]


def _of_run(kind: str, wording: str, run: Run, glances: Glances) -> Verdict:
    return Verdict(kind=kind, wording=wording, start=int(glances.rows[run.first]), end=int(glances.rows[run.end]) + 1)
