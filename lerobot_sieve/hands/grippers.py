"""Choose the grippers of a dataset, and give each one's opening as a single trace."""

from dataclasses import dataclass

import numpy as np

from lerobot_sieve.errors import SieveError
from lerobot_sieve.hands.naming import Hand, asked_hand, named_hands
from lerobot_sieve.sources.motion import Motion

SAMPLED_EPISODES = 400
IDLE_BESIDE_OTHER_HAND, IDLE_BESIDE_NOISE, IDLE_BESIDE_LEVEL = 0.15, 6.0, 0.01
# Shares of time spent at the two ends of a value's range: clearly a gripper, and clearly not.
GRIPPER_LIKE, JOINT_LIKE = 0.85, 0.7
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
        trace = values @ (direction / direction[np.abs(direction).argmax()] / np.linalg.norm(direction, 1)).astype(values.dtype)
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
    for start, end in zip(starts, starts[1:], strict=False):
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
            0 if is_sparse and len(np.unique(gripper.trace)) == 2 else IDLE_BESIDE_OTHER_HAND * max(o.swing for o in twins),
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
    moving = [gripper for gripper in candidates if _not_idle([gripper], motion)]
    scored = sorted(((_two_levelness(gripper, motion), gripper) for gripper in moving), key=lambda pair: -pair[0])
    likely = [gripper for score, gripper in scored if score > JOINT_LIKE]
    clear = [gripper for score, gripper in scored if score > max(GRIPPER_LIKE, scored[0][0] - 0.05)]
    margin = scored[len(clear) - 1][0] - (scored[len(clear)][0] if len(scored) > len(clear) else 0) if clear else 0
    if not clear and not any(score > (JOINT_LIKE + GRIPPER_LIKE) / 2 for score, _ in scored):
        return []
    if 0 < len(clear) <= 2 and margin > 0.05:
        return sorted(clear, key=lambda gripper: gripper.hand.channels[0].position)
    first = likely[0].hand.channels[0]
    raise SieveError(
        f"Cannot tell which value is the gripper. The candidates are {', '.join(str(g.hand) for g in likely)}. "
        f"Pass it as in --gripper=[{first.column}:{first.position}], or --gripper=[none] to cut at pauses."
    )
