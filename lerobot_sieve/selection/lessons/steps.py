"""Say in a word what the robot does in each segment of an episode."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from lerobot_sieve.selection.lessons.closing import Closing
from lerobot_sieve.selection.lessons.stretches import Performance, Stretch

MAX_LAG_SECONDS = 1.0  # Two hands that flip the same way within this time do so together. Set by hand.

# Each verb, with what it means. Where two hands do different things, the earlier verb names the segment.
MEANINGS = {
    "carry": "The hand has closed, and the arm travels.",
    "hold": "The hand has closed, and the arm stays in place.",
    "grasp": "The hands close, one just after the other.",
    "release": "The hand opens after a grasp.",
    "reach": "The arm goes to its next grasp with the hand open.",
    "open": "The hand opens before a grasp.",
    "withdraw": "The arm moves away after its last release.",
    "close": "The hand closes again after its last release.",
    # These claim nothing about open and closed.
    "approach": "The arm sets out from where it starts.",
    "move": "The arm travels.",
    "adjust": "The arm moves only a little.",
    "finish": "The arm makes its last move.",
    "wait": "The arm stays where it starts.",
}
HAND_VERBS = ("carry", "hold", "release", "reach")


@dataclass(frozen=True)
class Step:
    verb: str
    hand: int | None = None  # Given only if there are several, and this one alone does it.


@dataclass(frozen=True, kw_only=True)
class _Doing:
    """What one hand does in a segment."""

    hand: int
    verb: str
    stretch: Stretch  # In which the segment lies.


def steps_of(performance: Performance, cuts: np.ndarray, closings: list[Closing]) -> list[Step]:
    """For each segment. `cuts` are the episode's, and `closings` has an entry for each hand."""
    length = len(performance.poses)
    verbs_by_hand = [_verbs(performance, *hand) for hand in zip(performance.stretches, closings, strict=True)]
    steps = []
    for start, end in pairwise([0, *cuts.tolist(), length]):
        middle = (start + end) // 2
        doings = []
        for hand, verbs in enumerate(verbs_by_hand):
            for stretch, verb in zip(performance.stretches[hand], verbs, strict=True):
                if stretch.start <= middle < stretch.end:
                    doings.append(_Doing(hand=hand, verb=verb, stretch=stretch))
        if doings:
            steps.append(_joint_step(doings, performance, closings))
        else:
            steps.append(Step(_neutral_verb(performance, start, end)))
    return steps


def first_hold(stretches: list[Stretch], closing: Closing) -> Stretch | None:
    """The stretch that begins with this hand's first grasp."""
    return next((stretch for stretch in stretches[1:] if stretch.is_high == closing.closes_high), None)


def _verbs(performance: Performance, stretches: list[Stretch], closing: Closing) -> list[str]:
    """For each stretch of one hand."""
    if closing.closes_high is None:
        return [_neutral_verb(performance, stretch.start, stretch.end) for stretch in stretches]
    holds = _holds(stretches, closing)
    verbs = []
    for number, stretch in enumerate(stretches):
        travels = performance.travels(stretch.start, stretch.end)
        is_closed = stretch.is_high == closing.closes_high
        is_last = number == len(stretches) - 1
        if number in holds:
            verbs.append("carry" if travels else "hold")
        elif not holds or (number == 0 and (is_closed or not travels)):  # It may or may not start with something.
            verbs.append(_neutral_verb(performance, stretch.start, stretch.end))
        elif number < holds[-1]:
            verbs.append("reach" if travels else "open")
        elif is_last and travels:
            verbs.append("withdraw")
        else:
            verbs.append("close" if is_closed else "release")
    return verbs


def _holds(stretches: list[Stretch], closing: Closing) -> list[int]:
    """The numbers of the stretches that begin with a grasp."""
    closed = [number for number, stretch in enumerate(stretches) if stretch.is_high == closing.closes_high]
    closed_by_a_flip = [number for number in closed if number > 0]
    rests_closed = closing.rests_closed or 0 in closed
    ends_closed = len(stretches) - 1 in closed
    if rests_closed and ends_closed and len(closed_by_a_flip) > 1:  # Its work is done, so it shuts on nothing.
        return closed_by_a_flip[:-1]
    return closed_by_a_flip


def _neutral_verb(performance: Performance, start: int, end: int) -> str:
    is_first = start == 0
    is_last = end == len(performance.poses)
    travels = performance.travels(start, end)
    if is_first and not travels:
        return "wait"
    if is_first and not is_last:
        return "approach"
    if is_last and not is_first:
        return "finish"
    return "move" if travels else "adjust"


def _joint_step(doings: list[_Doing], performance: Performance, closings: list[Closing]) -> Step:
    """`doings` are those of the hands that flip in this episode."""
    by_start = sorted(doings, key=lambda doing: doing.stretch.start)
    follower = by_start[0]
    leader = by_start[-1]
    if _is_catching_up(follower, leader, performance, closings):
        return Step(_flip_verb(follower, leader))

    verb = min((doing.verb for doing in doings), key=list(MEANINGS).index)
    hands = [doing.hand for doing in doings if doing.verb == verb]
    is_its_own = len(doings) == 1 or verb in HAND_VERBS  # The other verbs go by the travel of both arms.
    if len(closings) > 1 and len(hands) == 1 and is_its_own:
        return Step(verb, hands[0])
    return Step(verb)


def _is_catching_up(follower: _Doing, leader: _Doing, performance: Performance, closings: list[Closing]) -> bool:
    """Whether one hand has just flipped, and the other is about to do the same."""
    if any(closings[doing.hand].closes_high is None for doing in (follower, leader)):
        return False
    closed = {doing.stretch.is_high == closings[doing.hand].closes_high for doing in (follower, leader)}
    both_flip = leader.stretch.start > 0 and follower.stretch.end < len(performance.poses)
    lag = follower.stretch.end - leader.stretch.start
    return len(closed) == 2 and both_flip and lag <= MAX_LAG_SECONDS * performance.fps


def _flip_verb(follower: _Doing, leader: _Doing) -> str:
    if leader.verb in ("carry", "hold"):
        return "grasp"
    if follower.verb in ("carry", "hold"):
        return "release"
    return "close" if follower.verb == "release" else "open"
