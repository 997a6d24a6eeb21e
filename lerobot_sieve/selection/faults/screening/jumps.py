"""A sensor spikes, or a joint's value wraps from one end of its scale to the other.

Both are leaps: steps of much of the value's range, far larger than the steps around them. A spike leaps back at once.
A wrap leaps across all that the value ever covers. A command may leap to a new target, and a gripper may snap shut,
so any other leap is let pass.
"""

import numpy as np

from lerobot_sieve.dataset.features import Channel, words
from lerobot_sieve.selection.faults.verdict import Verdict
from lerobot_sieve.selection.joints.angles import full_turns
from lerobot_sieve.selection.joints.sample import Sample, tamed
from lerobot_sieve.selection.joints.tolerances import Tolerances

WIDE_RANGE_QUANTILE = 0.9  # Of the ranges that a value covers in each episode.
MIN_SHARE_OF_USUAL_RANGE = 0.4
MIN_TOLERANCES = 5
TIMES_WIDE_RANGE_IF_SELDOM_USED = 20
MIN_USED_SHARE_OF_WIDE_RANGE = 0.2  # In the median episode.
# The root of a value's summed squared steps, over its range. In the real samples it is 0.14 to 0.40 for the arm's
# working joints, and 0.49 or more for those that nobody uses.
MIN_ROUGHNESS_OF_TREMOR = 0.45
TIMES_STEPS_AROUND = 5
BRISK_QUANTILE = 0.8  # Of the steps in the episode. If many are as large, it is shaking.
TIMES_BRISK_STEP = 4
TIMES_WIDEST_RANGE = 1.5  # No joint really goes so far in a frame.
STEPS_AROUND = 5  # On each side.
MAX_SPIKE_SECONDS = 0.1
MAX_SHARE_LEFT_BY_SPIKE = 0.3  # Of its leap.
MIN_WRAPPED_SHARE = 0.9  # Of the value's range.
# An orientation has several spellings, and a recorder may change from one to another at any time.
ORIENTATION_WORDS = {"cartesian", "ee", "eef", "tcp", "pose", "euler", "quat", "quaternion", "orientation", "rotation"}
ORIENTATION_WORDS |= {"rot", "rx", "ry", "rz", "qx", "qy", "qz", "qw", "axis"}


class JumpCheck:
    def __init__(self, sample: Sample, tolerances: Tolerances, fps: float, is_hand: np.ndarray) -> None:
        channels = sample.motion.channels
        self._channels = channels
        self._spike_frames = max(1, round(MAX_SPIKE_SECONDS * fps))
        is_target = sample.follows.any(axis=0)
        is_steady = (tolerances.is_position | is_target) & ~tolerances.is_rate & ~tolerances.is_switch
        is_orientation = np.array([_is_orientation(channel) for channel in channels], bool)
        self._turns = full_turns(sample)
        can_wrap = ~is_hand & ~is_orientation & (self._turns == 0)
        travels = np.array([np.ptp(_steps_but_leaps(episode).cumsum(axis=0), axis=0) for episode in sample.episodes])
        whole_scales = MIN_WRAPPED_SHARE * np.ptp(tamed(sample.frames), axis=0)
        least_wraps = np.minimum(whole_scales, TIMES_WIDEST_RANGE * travels.max(axis=0))
        self._least_wraps = np.where(can_wrap, least_wraps, np.inf)
        self._is_orientation = is_orientation
        self._least_leaps = np.where(is_steady, _least_leaps(sample, travels, tolerances, is_hand), np.inf)

    def check(self, values: np.ndarray) -> Verdict | None:
        """`values` are one episode's. Its first and last rows are let pass, since they can be stale."""
        inner = values[1:-1]
        steps = np.diff(inner, axis=0)
        for step, channel in np.argwhere(np.abs(steps) >= self._least_leaps).tolist():
            verdict = self._of_leap(inner[:, channel], step, channel)
            if verdict:
                return verdict
        return None

    def _of_leap(self, trace: np.ndarray, step: int, channel: int) -> Verdict | None:
        leap = abs(trace[step + 1] - trace[step])
        around = trace[max(step - STEPS_AROUND, 0) : step + STEPS_AROUND + 2]
        if leap < TIMES_STEPS_AROUND * np.median(np.abs(np.diff(around))) or self._is_respelt(trace, step, channel):
            return None
        name = self._channels[channel]
        row = step + 2  # In the episode, of the value that is leapt to.
        soon_after = trace[step + 2 : step + 2 + self._spike_frames]
        stands_alone = leap >= TIMES_BRISK_STEP * np.quantile(np.abs(np.diff(trace)), BRISK_QUANTILE)
        if stands_alone and (np.abs(soon_after - trace[step]) <= MAX_SHARE_LEFT_BY_SPIKE * leap).any():
            return Verdict(kind="spike", wording=f"has a spike in {name}", start=row, end=row + self._spike_frames)
        if leap >= self._least_wraps[channel] and _moves_on(around, leap):
            wording = f"has a joint that wraps around: {name} jumps from {trace[step]:.4g} to {trace[step + 1]:.4g}"
            return Verdict(kind="wrap", wording=wording, start=row, end=row + 1)
        return None

    def _is_respelt(self, trace: np.ndarray, step: int, channel: int) -> bool:
        """A whole turn, or a quaternion's change of sign, leaves an orientation as it was."""
        before, after = trace[step : step + 2]
        leap = abs(after - before)
        if self._turns[channel] and leap >= MIN_WRAPPED_SHARE * self._turns[channel]:
            return True
        return bool(self._is_orientation[channel] and abs(after + before) <= MAX_SHARE_LEFT_BY_SPIKE * leap)


def _moves_on(around: np.ndarray, leap: float) -> bool:
    """A joint wraps as it passes the end of its scale, so it moves against its leap. A new target does not."""
    steps = np.diff(around)
    is_leap = np.abs(steps) >= MIN_WRAPPED_SHARE * leap
    first_leap = int(is_leap.argmax())
    return bool((np.sign(steps[~is_leap]) == -np.sign(steps[first_leap])).any())


def _is_orientation(channel: Channel) -> bool:
    return bool(words(f"{channel.column} {channel.group or ''} {channel.name or ''}") & ORIENTATION_WORDS)


def _least_leaps(sample: Sample, travels: np.ndarray, tolerances: Tolerances, is_hand: np.ndarray) -> np.ndarray:
    """A joint that is seldom used has no range to go by, and a hand can cover its own in a frame."""
    usual, wide = np.quantile(travels, [0.5, WIDE_RANGE_QUANTILE], axis=0, method="lower")
    is_seldom_used = (usual < MIN_USED_SHARE_OF_WIDE_RANGE * wide) | (_only_trembles(sample, travels) & ~is_hand)
    least = np.where(is_seldom_used, TIMES_WIDE_RANGE_IF_SELDOM_USED * wide, MIN_SHARE_OF_USUAL_RANGE * usual)
    least = np.where(is_hand, np.maximum(least, TIMES_WIDEST_RANGE * sample.usual_ranges), least)
    noise = np.minimum(tolerances.sizes, usual)  # Wraps in many episodes inflate the tolerance.
    return np.where(wide > 0, np.maximum(least, MIN_TOLERANCES * noise), np.inf)


def _only_trembles(sample: Sample, travels: np.ndarray) -> np.ndarray:
    """(channels,). If no episode uses a joint, its range is that of its noise, beside which any twitch is a leap."""
    step_sizes = np.array([np.linalg.norm(_steps_but_leaps(episode), axis=0) for episode in sample.episodes])
    is_rough = np.mean(step_sizes >= MIN_ROUGHNESS_OF_TREMOR * travels, axis=0) > 0.5
    is_driven = sample.follows.any(axis=0) | sample.follows.any(axis=1)
    return is_rough & ~is_driven


def _steps_but_leaps(episode: np.ndarray) -> np.ndarray:
    """So that faults which most episodes share cannot hide themselves."""
    steps = np.diff(episode, axis=0, prepend=episode[:1])
    is_leap = np.abs(steps) > np.ptp(episode, axis=0) / 2
    return np.where(is_leap, 0, steps)
