"""Give a hand's opening as one number a frame, however many values the hand has."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from lerobot_sieve.dataset.reading.motion import Motion
from lerobot_sieve.hands.naming import Hand

SAMPLED_EPISODES = 400  # Bounds the time that judging a trace takes. Not tuned.

# These were chosen by hand.
WIDE_QUANTILE = 0.98  # Of the ranges that the trace covers in each episode.
USED_SHARE_OF_WIDE_RANGE = 0.25  # An episode with a smaller range does not use the gripper.
MIN_SHARE_EACH_SIDE_OF_ZERO = 0.2  # Of its range, for a command that says "open", "close" or "stay".
STAY_SHARE_OF_LARGEST_COMMAND = 0.1  # A smaller command says "stay".


@dataclass(frozen=True, kw_only=True)
class Gripper:
    hand: Hand
    trace: np.ndarray  # (frames of all episodes,)
    swing: float  # How far the trace usually moves between open and closed.


def gripper_of(hand: Hand, motion: Motion) -> Gripper:
    trace = _trace(hand, motion)
    return Gripper(hand=hand, trace=trace, swing=_swing(trace, motion))


def sampled_episodes(trace: np.ndarray, motion: Motion) -> list[np.ndarray]:
    """The trace in each of some evenly spaced episodes."""
    count = len(motion.starts) - 1
    chosen = np.unique(np.linspace(0, count - 1, SAMPLED_EPISODES).astype(int))
    return [trace[motion.starts[at] : motion.starts[at + 1]] for at in chosen]


def despiked(trace: np.ndarray) -> np.ndarray:
    """The median of every three frames in a row."""
    if len(trace) < 3:
        return trace
    triples = np.lib.stride_tricks.sliding_window_view(trace, 3)
    return np.sort(triples)[:, 1]


def _trace(hand: Hand, motion: Motion) -> np.ndarray:
    columns = [motion.channels.index(channel) for channel in hand.channels]
    values = motion.values[:, columns]
    if hand.is_fingertips:
        return _distance_from_thumb(values)
    if len(columns) > 1:
        return _along_main_direction(values)
    trace = values[:, 0]
    if motion.is_action[columns[0]] and _mostly_says_stay(trace):
        return _commanded_states(trace, motion.starts)
    return trace


def _distance_from_thumb(values: np.ndarray) -> np.ndarray:
    tips = values.reshape(len(values), -1, 3)
    thumb = tips[:, :1]
    fingers = tips[:, 1:]
    return np.linalg.norm(fingers - thumb, axis=-1).mean(1)


def _along_main_direction(joints: np.ndarray) -> np.ndarray:
    """Fingers close together, so their main direction of change is the grasp."""
    direction = np.linalg.eigh(np.cov(joints.T, bias=True)).eigenvectors[:, -1]
    largest = direction[np.abs(direction).argmax()]  # Dividing by it settles the direction's sign.
    weights = direction / largest / np.linalg.norm(direction, 1)
    return joints @ weights.astype(joints.dtype)


def _mostly_says_stay(commands: np.ndarray) -> bool:
    reach_on_both_sides = min(-commands.min(), commands.max())
    goes_both_ways = reach_on_both_sides > MIN_SHARE_EACH_SIDE_OF_ZERO * np.ptp(commands)
    return bool(goes_both_ways and np.mean(commands == 0) > 0.5)


def _commanded_states(commands: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """A command that says "open", "close" or "stay" becomes the state that it leaves: 1 or -1."""
    sizes = np.abs(commands)
    states = np.sign(commands) * (sizes > STAY_SHARE_OF_LARGEST_COMMAND * sizes.max())
    for start, end in pairwise(starts):
        if states[start] == 0:
            states[start] = _state_before(states[start:end])
    commanded_frames = np.where(states != 0, np.arange(len(states)), 0)
    last_commanded_frames = np.maximum.accumulate(commanded_frames)
    return states[last_commanded_frames]


def _state_before(episode_states: np.ndarray) -> float:
    """An episode starts in the state that its first command ends."""
    commanded = episode_states[episode_states != 0]
    return -commanded[0] if len(commanded) else 1


def _swing(trace: np.ndarray, motion: Motion) -> float:
    ranges = np.array([np.ptp(despiked(episode)) for episode in sampled_episodes(trace, motion)])
    wide_range = np.quantile(ranges, WIDE_QUANTILE, method="higher")
    is_used = (ranges >= USED_SHARE_OF_WIDE_RANGE * wide_range) & (ranges > 0)
    if not is_used.any():
        return 0.0
    return float(np.median(ranges[is_used]))
