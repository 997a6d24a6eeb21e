"""Find the values that belong to each gripper or hand from what the metadata calls them."""

import re
from collections import defaultdict
from dataclasses import dataclass

from lerobot_sieve.dataset.features import FORCE_WORDS, RATE_WORDS, Channel, words
from lerobot_sieve.support.errors import SieveError, unknown_name

FINGER_WORDS = {"finger", "fingers", "thumb", "index", "middle", "ring", "pinky", "little"}
HAND_WORDS = {"gripper", "grippers", "grip", "grasp", "jaw", "claw", "suction", "hand", "hands"} | FINGER_WORDS
POSITION_WORDS = {
    "x",
    "y",
    "z",
    "qx",
    "qy",
    "qz",
    "qw",
    "rx",
    "ry",
    "rz",
    "tx",
    "ty",
    "tz",
    "pose",
    "quat",
    "quaternion",
}
TURN_WORDS = {"roll", "pitch", "yaw", "orientation", "rotation", "rot", "wrist"}
SO_ARM_JOINTS = 6


@dataclass(frozen=True)
class Hand:
    channels: tuple[Channel, ...]
    is_fingertips: bool = False  # The channels are x, y and z of the thumb's tip, then of each other tip.

    def __str__(self) -> str:
        first, last = self.channels[0], self.channels[-1]
        if len(self.channels) == 1:
            return str(first)
        what = "fingertips" if self.is_fingertips else first.group or (first.name and f"{first.name} to {last.name}")
        return f"{first.column}:{first.position}-{last.position}" + (f" ({what})" if what else "")


def named_hands(channels: list[Channel], robot_type: str | None) -> list[Hand]:
    """`channels` are all actions, or all state."""
    return _fingertip_hands(channels) or _jointed_hands(channels) or _so_arm_grippers(channels, robot_type)


def asked_hand(entry: str, channels: list[Channel]) -> Hand:
    """`channels` has the actions first, since a name found in both means the action."""
    column, _, positions = entry.rpartition(":")
    if numbers := re.fullmatch(r"(\d+)(?:-(\d+))?", positions):
        column = column or next((channel.column for channel in channels), "")
        wanted = range(int(numbers[1]), int(numbers[2] or numbers[1]) + 1)
        found = [channel for channel in channels if channel.column == column and channel.position in wanted]
        if not found or len(found) != len(wanted):
            raise SieveError(f"--gripper: there is no {column}:{positions}. Positions count from 0.")
    else:
        found = [c for c in channels if positions in (c.name, c.group, c.column) and column in ("", c.column)]
        if not found:
            names = (name for channel in channels for name in (channel.column, channel.group, channel.name) if name)
            raise unknown_name("--gripper", entry, dict.fromkeys(names))
    return Hand(tuple(channel for channel in found if channel.column == found[0].column))


def _own_words(channel: Channel) -> set[str]:
    return words(f"{channel.name or ''} {channel.group or ''}")


def _side(channel: Channel) -> str:
    """The outermost label decides: `left_arm` and `right_finger` is the left gripper."""
    for label in (channel.column, channel.group, channel.name):
        found = re.search(r"left|right|(?<![a-z])[lr](?![a-z])", (label or "").lower())
        if found and not re.match(r"(left|right|[lr])_?finger", found.string[found.start() :]):
            return found[0][0]
    return ""


def _is_hand_joint(channel: Channel) -> bool:
    own, said = _own_words(channel), _own_words(channel) | words(channel.column)
    if not (own | words(channel.column) - {"index"}) & HAND_WORDS or said & (POSITION_WORDS | FORCE_WORDS):
        return False
    return bool(own & FINGER_WORDS) or not said & TURN_WORDS


def _jointed_hands(channels: list[Channel]) -> list[Hand]:
    joints = [channel for channel in channels if _is_hand_joint(channel)]
    joints = [c for c in joints if not (_own_words(c) | words(c.column)) & RATE_WORDS] or joints
    runs: dict[tuple[str, str, int], list[Channel]] = defaultdict(list)
    run, previous = 0, None
    for channel in joints:
        run += previous is None or channel.position != previous.position + 1
        runs[channel.column, _side(channel), 0 if _side(channel) else run].append(channel)
        previous = channel
    first_column: dict[str, str] = {}  # One gripper is often stored in several columns.
    return [
        Hand(tuple(found))
        for (column, side, _), found in runs.items()
        if first_column.setdefault(side, column) == column
    ]


def _fingertip_hands(channels: list[Channel]) -> list[Hand]:
    tips: dict[tuple[str, str], list[Channel]] = defaultdict(list)
    for channel in channels:
        said = _own_words(channel)
        if "tip" in said and said & FINGER_WORDS and said & {"x", "y", "z"}:
            tips[channel.column, _side(channel)].append(channel)
    return [
        Hand(tuple(sorted(found, key=lambda channel: "thumb" not in _own_words(channel))), is_fingertips=True)
        for found in tips.values()
        if len(found) >= 6 and len(found) % 3 == 0 and any("thumb" in _own_words(channel) for channel in found)
    ]


def _so_arm_grippers(channels: list[Channel], robot_type: str | None) -> list[Hand]:
    joints = [channel for channel in channels if channel.column == channels[0].column]
    if not re.search(r"(?<![a-z])so[-_]?(10[01]|follower)", str(robot_type).lower()) or len(joints) % SO_ARM_JOINTS:
        return []
    return [Hand((channel,)) for channel in joints[SO_ARM_JOINTS - 1 :: SO_ARM_JOINTS]]
