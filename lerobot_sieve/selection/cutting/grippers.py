"""Choose the grippers of a dataset, and give each one's opening as a single trace."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from lerobot_sieve.dataset.features import Channel
from lerobot_sieve.dataset.reading.motion import Motion
from lerobot_sieve.hands.naming import Hand, asked_hand, named_hands
from lerobot_sieve.support.errors import SieveError

SAMPLED_EPISODES = 400
IDLE_BESIDE_OTHER_HAND, IDLE_BESIDE_NOISE, IDLE_BESIDE_LEVEL = 0.15, 6.0, 0.01
# Shares of time spent at the two ends of a value's range: by an open-or-shut gripper, by one that an operator
# squeezes gradually, and at most by an arm's joint.
BINARY_LIKE, GRIPPER_LIKE, JOINT_LIKE = 0.85, 0.6, 0.7
ARM_WIDTH, FEWEST_FINGERS = 5, 4
MAX_CROSSINGS_PER_FRAME = 0.15


@dataclass(frozen=True)
class Gripper:
    hand: Hand
    trace: np.ndarray  # (frames of all episodes,)
    swing: float  # How far the trace usually moves between open and closed.


def find_grippers(motion: Motion, robot_type: str | None, asked: list[str] | None) -> tuple[list[Gripper], list[Hand]]:
    """The grippers that move, and every hand that was recognised."""
    actions = [channel for channel, is_action in zip(motion.channels, motion.is_action, strict=True) if is_action]
    states = [channel for channel in motion.channels if channel not in actions]
    # Commands come first: they are cleaner than a measured opening, which depends on what is held.
    named = [named_hands(channels, robot_type) for channels in (actions, states)]
    if asked is not None:
        hands = [asked_hand(str(entry), actions + states) for entry in asked if str(entry).lower() != "none"]
        return [_gripper(hand, motion) for hand in hands], hands + named[0] + named[1]
    for hands in named:
        if moving := _not_idle([_gripper(hand, motion) for hand in hands], motion):
            return moving, named[0] + named[1]
    if any(named):
        return [], named[0] + named[1]
    for column, names in motion.miscounted_names.items():
        if named_hands([Channel(column, at, name) for at, name in enumerate(names)], None):
            width = sum(channel.column == column for channel in motion.channels)
            raise SieveError(
                f"{column} has {width} values but {len(names)} names, so its hands cannot be placed. "
                f"Correct meta/info.json, or pass one range a hand, as in --gripper=[{column}:0-{width - 1}]."
            )
    for channels in (actions, states):
        if found := _by_shape([_gripper(Hand((channel,)), motion) for channel in channels], motion):
            return found, [gripper.hand for gripper in found]
    return [], []


def _gripper(hand: Hand, motion: Motion) -> Gripper:
    values = motion.values[:, [motion.channels.index(channel) for channel in hand.channels]]
    if hand.is_fingertips:
        tips = values.reshape(len(values), -1, 3)
        trace = np.linalg.norm(tips[:, 1:] - tips[:, :1], axis=-1).mean(1)
    elif values.shape[1] > 1:  # Fingers close together, so their main direction of change is the grasp.
        direction = np.linalg.eigh(np.cov(values.T, bias=True))[1][:, -1]
        trace = values @ (direction / direction[np.abs(direction).argmax()] / np.linalg.norm(direction, 1)).astype(
            values.dtype
        )
    else:
        trace = values[:, 0]
        is_action = motion.is_action[motion.channels.index(hand.channels[0])]
        if is_action and min(-trace.min(), trace.max()) > 0.2 * np.ptp(trace) and np.mean(trace == 0) > 0.5:
            trace = _held(trace, motion.starts)
    ranges = np.array([np.ptp(_despiked(part)) for part in _sample(trace, motion)])
    used = ranges[ranges >= 0.25 * np.quantile(ranges, 0.98, method="higher")]
    return Gripper(hand, trace, float(np.median(used[used > 0])) if used.any() else 0.0)


def _held(commands: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """A command that says "open", "close" or, mostly, "stay" becomes the state that it leaves."""
    states = np.sign(commands) * (np.abs(commands) > 0.1 * np.abs(commands).max())
    for start, end in pairwise(starts):
        given = states[start:end][states[start:end] != 0]
        states[start] = states[start] or (-given[0] if len(given) else 1)
    return states[np.maximum.accumulate(np.where(states != 0, np.arange(len(states)), 0))]


def _sample(trace: np.ndarray, motion: Motion) -> list[np.ndarray]:
    count = len(motion.starts) - 1
    chosen = np.unique(np.linspace(0, count - 1, SAMPLED_EPISODES).astype(int))
    return [trace[motion.starts[at] : motion.starts[at + 1]] for at in chosen]


def _despiked(trace: np.ndarray) -> np.ndarray:
    return np.sort(np.lib.stride_tricks.sliding_window_view(trace, 3))[:, 1] if len(trace) > 2 else trace


def _not_idle(grippers: list[Gripper], motion: Motion) -> list[Gripper]:
    def is_idle(gripper: Gripper) -> bool:
        twins = [other for other in grippers if len(other.hand.channels) == len(gripper.hand.channels)]
        steps = np.concatenate([np.abs(np.diff(part)) for part in _sample(gripper.trace, motion)] + [np.zeros(1)])
        is_sparse = np.mean(steps == 0) > 0.5
        floors = (
            IDLE_BESIDE_NOISE * np.median(steps),
            IDLE_BESIDE_LEVEL * np.abs(np.median(gripper.trace)),
            # A clean two-level command is meant, however small its unit.
            0
            if is_sparse and len(np.unique(gripper.trace)) == 2
            else IDLE_BESIDE_OTHER_HAND * max(o.swing for o in twins),
        )
        return gripper.swing <= max(floors)

    return [gripper for gripper in grippers if not is_idle(gripper)]


def _two_levelness(gripper: Gripper, motion: Motion) -> float:
    """The share of time that a value spends at the two ends of its range, if it goes there and comes back."""
    shares, crossings = [], []
    for part in map(_despiked, _sample(gripper.trace, motion)):
        if np.ptp(part) > 0.5 * gripper.swing:
            level = (part - part.min()) / np.ptp(part)
            shares.append(np.mean(np.abs(level - 0.5) > 0.42) * (min(level.mean(), 1 - level.mean()) > 0.04))
            crossings.append(np.abs(np.diff(level > 0.5)).sum() / len(level))
    return float(np.mean(shares)) if shares and np.median(crossings) < MAX_CROSSINGS_PER_FRAME else 0.0


def _by_shape(candidates: list[Gripper], motion: Motion) -> list[Gripper]:
    """One or two values that stand out, or a run of neighbours that close together as fingers do."""
    scored = [(_two_levelness(gripper, motion), gripper) for gripper in candidates if _not_idle([gripper], motion)]
    ranked = [gripper for _, gripper in sorted(scored, key=lambda pair: -pair[0])]
    scores = [*sorted((score for score, _ in scored), reverse=True), 0.0]
    for count in range(len(ranked), 0, -1):
        lead = scores[count - 1] - scores[count]
        is_plain = scores[count - 1] > BINARY_LIKE and lead > 0.1
        is_likely = scores[count - 1] > GRIPPER_LIKE and lead > 0.2 and len(candidates) >= ARM_WIDTH
        if is_plain or is_likely:
            chosen = sorted(ranked[:count], key=candidates.index)
            channels = tuple(gripper.hand.channels[0] for gripper in chosen)
            if count <= 2:
                return chosen
            if count >= FEWEST_FINGERS and channels[-1].position - channels[0].position == count - 1:
                return [_gripper(Hand(channels), motion)]
    likely = sorted((gripper for score, gripper in scored if score > JOINT_LIKE), key=candidates.index)
    if not likely:
        return []
    first = likely[0].hand.channels[0]
    raise SieveError(
        f"Cannot tell which value is the gripper. The candidates are {', '.join(str(g.hand) for g in likely)}. "
        f"Pass it as in --gripper=[{first.column}:{first.position}], or --gripper=[none] to cut at pauses."
    )
