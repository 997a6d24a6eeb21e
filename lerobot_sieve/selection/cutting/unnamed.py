"""Find grippers that nothing names by the shape of their values: a gripper dwells at two levels, and a joint roams."""

from dataclasses import dataclass

import numpy as np

from lerobot_sieve.dataset.features import Channel
from lerobot_sieve.dataset.reading.motion import Motion
from lerobot_sieve.hands.naming import Hand
from lerobot_sieve.selection.cutting.idle import is_idle
from lerobot_sieve.selection.cutting.traces import Gripper, despiked, gripper_of, sampled_episodes
from lerobot_sieve.support.errors import SieveError

# A value's dwell is the share of its time that it spends at the two ends of its range. All were chosen by hand.
BINARY_DWELL = 0.85  # A gripper that is either open or shut dwells more than this.
BINARY_LEAD = 0.1  # It also dwells this much more than the next value.
GRADUAL_DWELL = 0.6  # The same for a gripper that an operator squeezes gradually.
GRADUAL_LEAD = 0.2
MAX_JOINT_DWELL = 0.7
MIN_ARM_WIDTH = 5  # Among fewer values, a gradual gripper cannot be told from a joint.
MAX_HANDS = 2
MIN_FINGERS = 4
MOVED_SHARE_OF_SWING = 0.5  # An episode in which the value moves less says nothing of its dwell.
END_FROM_MIDDLE = 0.42  # In shares of the range, so each end is its outer 8%.
MIN_SHARE_AT_EACH_LEVEL = 0.04  # Less is a blip.
MAX_CROSSINGS_PER_FRAME = 0.15  # More is noise.


@dataclass(frozen=True, kw_only=True)
class Suspect:
    """One value that moves, taken as a gripper."""

    gripper: Gripper
    dwell: float
    place: int  # Among the channels.

    @property
    def channel(self) -> Channel:
        return self.gripper.hand.channels[0]


def grippers_by_shape(channels: list[Channel], motion: Motion) -> list[Gripper]:
    """One or two values that stand out, or a run of neighbours that close together as fingers do."""
    suspects = _suspects(channels, motion)
    by_dwell = sorted(suspects, key=lambda suspect: -suspect.dwell)
    dwells = [suspect.dwell for suspect in by_dwell] + [0.0]
    for count in range(len(suspects), 0, -1):
        if not _stands_out(dwells[count - 1], dwells[count], len(channels)):
            continue
        leaders = sorted(by_dwell[:count], key=lambda suspect: suspect.place)
        if count <= MAX_HANDS:
            return [leader.gripper for leader in leaders]
        fingers = tuple(leader.channel for leader in leaders)
        are_neighbours = fingers[-1].position - fingers[0].position == count - 1
        if count >= MIN_FINGERS and are_neighbours:
            return [gripper_of(Hand(fingers), motion)]
    _refuse_to_guess(suspects)
    return []


def _suspects(channels: list[Channel], motion: Motion) -> list[Suspect]:
    suspects = []
    for place, channel in enumerate(channels):
        gripper = gripper_of(Hand((channel,)), motion)
        if not is_idle(gripper, [gripper], motion):
            suspects.append(Suspect(gripper=gripper, dwell=_dwell(gripper, motion), place=place))
    return suspects


def _dwell(gripper: Gripper, motion: Motion) -> float:
    dwells = []
    crossing_rates = []
    for episode in sampled_episodes(gripper.trace, motion):
        trace = despiked(episode)
        if np.ptp(trace) <= MOVED_SHARE_OF_SWING * gripper.swing:
            continue
        levels = (trace - trace.min()) / np.ptp(trace)
        is_at_an_end = np.abs(levels - 0.5) > END_FROM_MIDDLE
        uses_both_levels = min(levels.mean(), 1 - levels.mean()) > MIN_SHARE_AT_EACH_LEVEL
        dwells.append(is_at_an_end.mean() if uses_both_levels else 0.0)
        crossings = np.count_nonzero(np.diff(levels > 0.5))
        crossing_rates.append(crossings / len(levels))
    if not dwells or np.median(crossing_rates) >= MAX_CROSSINGS_PER_FRAME:
        return 0.0
    return float(np.mean(dwells))


def _stands_out(dwell: float, next_dwell: float, channel_count: int) -> bool:
    lead = dwell - next_dwell
    is_binary = dwell > BINARY_DWELL and lead > BINARY_LEAD
    is_gradual = dwell > GRADUAL_DWELL and lead > GRADUAL_LEAD and channel_count >= MIN_ARM_WIDTH
    return is_binary or is_gradual


def _refuse_to_guess(suspects: list[Suspect]) -> None:
    """No value stands out. That is fine only if all of them could be joints."""
    likely = [suspect.channel for suspect in suspects if suspect.dwell > MAX_JOINT_DWELL]
    if likely:
        raise SieveError(
            f"Cannot tell which value is the gripper. The candidates are {', '.join(map(str, likely))}. "
            f"Pass it as in --gripper=[{likely[0].column}:{likely[0].position}], or --gripper=[none] to cut at pauses."
        )
