"""Find how far a gripper really opens, which differs from its command when it holds something."""

import numpy as np

from lerobot_sieve.dataset.reading.motion import Motion
from lerobot_sieve.hands.naming import Hand
from lerobot_sieve.selection.cutting.traces import Gripper, gripper_of, sampled_episodes
from lerobot_sieve.selection.joints.sample import correlations_of, tamed

MIN_CORRELATION = 0.5  # With the command. A gripper lags, and stops short. Set by hand.
MIN_UNNAMED_CORRELATION = 0.8


def measured_opening(gripper: Gripper, hands: list[Hand], motion: Motion) -> Gripper:
    """The state that follows this gripper's command, rising where that does. The gripper itself if there is none."""
    states = [channel for channel, is_action in zip(motion.channels, motion.is_action, strict=True) if not is_action]
    if gripper.hand.channels[0] in states:
        return gripper
    named = [hand for hand in hands if hand.channels[0] in states]
    candidates = named or [Hand((channel,)) for channel in states]
    command = np.concatenate(sampled_episodes(gripper.trace, motion))
    best = gripper
    best_correlation = MIN_CORRELATION if named else MIN_UNNAMED_CORRELATION
    for hand in candidates:
        candidate = gripper_of(hand, motion)
        if not candidate.swing:
            continue
        both = np.column_stack([command, np.concatenate(sampled_episodes(candidate.trace, motion))])
        correlation = correlations_of(tamed(both))[0, 1]
        if abs(correlation) > best_correlation:
            best = Gripper(hand=hand, trace=np.sign(correlation) * candidate.trace, swing=candidate.swing)
            best_correlation = abs(correlation)
    return best
