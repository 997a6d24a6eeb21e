"""Tell speeds and deltas from positions. A base that drives at a steady speed changes no value, but is not idle."""

import numpy as np

from lerobot_sieve.dataset.features import RATE_WORDS, Channel, words
from lerobot_sieve.hands.naming import named_hands
from lerobot_sieve.selection.joints.sample import Sample

SPEED_WORDS = RATE_WORDS | {"delta", "twist", "vx", "vy", "vz", "wz"}
MIN_SHARE_OF_ENDS_AT_ZERO = 0.3  # Of the episodes' first and last frames.
MIN_SHARE_OF_TIME_AT_ZERO = 0.5


def find_rates(sample: Sample, tolerances: np.ndarray, robot_type: str | None) -> np.ndarray:
    """(channels,): those that are named as rates, and the actions that rest at zero and are no targets.

    A target may be zero at home too, but a state follows it, and it leaves zero for most of the time.
    """
    motion = sample.motion
    is_at_zero = np.abs(sample.frames) <= tolerances
    is_named = np.array([_is_named_as_rate(channel) for channel in motion.channels], bool)
    is_named &= is_at_zero.any(axis=0)  # Or else it is a setting, such as a speed limit.

    ends = np.concatenate([episode[[0, -1]] for episode in sample.episodes])
    rests_at_zero = np.mean(np.abs(ends) <= tolerances, axis=0) >= MIN_SHARE_OF_ENDS_AT_ZERO
    is_target = sample.follows.any(axis=0) & (is_at_zero.mean(axis=0) < MIN_SHARE_OF_TIME_AT_ZERO)
    is_used = np.ptp(sample.frames, axis=0) > 2 * tolerances
    is_unnamed = motion.is_action & is_used & rests_at_zero & ~is_target & ~_is_gripper(sample, robot_type)
    return is_named | is_unnamed


def _is_named_as_rate(channel: Channel) -> bool:
    return bool(words(f"{channel.column} {channel.group or ''} {channel.name or ''}") & SPEED_WORDS)


def _is_gripper(sample: Sample, robot_type: str | None) -> np.ndarray:
    channels = sample.motion.channels
    actions = [channel for channel, is_action in zip(channels, sample.motion.is_action, strict=True) if is_action]
    in_a_hand = {channel for hand in named_hands(actions, robot_type) for channel in hand.channels}
    is_named = np.array([channel in in_a_hand for channel in channels], bool)
    is_binary = np.array([len(levels) == 2 for levels in sample.levels], bool)
    return is_named | is_binary
