"""Give a hand's opening as one number a frame, however many values the hand has."""

from dataclasses import dataclass

import numpy as np

from lerobot_sieve.dataset.reading.motion import Motion
from lerobot_sieve.hands.naming import Hand
from lerobot_sieve.selection.cutting.commands import commanded_states, stay_value
from lerobot_sieve.selection.joints.sample import tamed

SAMPLED_EPISODES = 400  # Bounds the time that judging a trace takes. Not tuned.

# These were chosen by hand.
WIDE_QUANTILE = 0.98  # Of the ranges that the trace covers in each episode.
USED_SHARE_OF_WIDE_RANGE = 0.25  # An episode with a smaller range does not use the gripper.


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
    return [trace[motion.starts[at] : motion.starts[at + 1]] for at in motion.sampled(SAMPLED_EPISODES)]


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
    trace = _along_main_direction(values, motion) if len(columns) > 1 else values[:, 0]
    stay = stay_value(sampled_episodes(trace, motion)) if motion.is_action[columns[0]] else None
    return trace if stay is None else commanded_states(trace - stay, motion.starts)


def _distance_from_thumb(values: np.ndarray) -> np.ndarray:
    tips = values.reshape(len(values), -1, 3)
    thumb = tips[:, :1]
    fingers = tips[:, 1:]
    return np.linalg.norm(fingers - thumb, axis=-1).mean(1)


def _along_main_direction(joints: np.ndarray, motion: Motion) -> np.ndarray:
    """Fingers close together, so their main direction of change is the grasp.

    A change must outlast a frame, so that one noisy finger cannot be that direction.
    """
    tame = tamed(np.concatenate(sampled_episodes(joints, motion)))
    centred = tame - tame.mean(axis=0, dtype=float)
    lasting = centred[1:].T @ centred[:-1]
    direction = np.linalg.eigh(lasting + lasting.T).eigenvectors[:, -1]
    largest = direction[np.abs(direction).argmax()]  # Dividing by it settles the direction's sign.
    weights = direction / largest / np.linalg.norm(direction, 1)
    return joints @ weights.astype(joints.dtype)


def _swing(trace: np.ndarray, motion: Motion) -> float:
    ranges = np.array([np.ptp(despiked(episode)) for episode in sampled_episodes(trace, motion)])
    wide_range = np.quantile(ranges, WIDE_QUANTILE, method="lower")
    is_used = (ranges >= USED_SHARE_OF_WIDE_RANGE * wide_range) & (ranges > 0)
    if not is_used.any():
        return 0.0
    return float(np.median(ranges[is_used]))
