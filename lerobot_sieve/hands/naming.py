"""Find the values that belong to each gripper or hand from what the metadata calls them."""

import re
from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

from lerobot_sieve.dataset.features import FORCE_WORDS, RATE_WORDS, Channel, words
from lerobot_sieve.support.errors import SieveError, unknown_name

FINGER_WORDS = {"finger", "fingers", "thumb", "index", "middle", "ring", "pinky", "little"}
HAND_WORDS = {"gripper", "grippers", "grip", "grasp", "jaw", "claw", "suction", "hand", "hands"} | FINGER_WORDS
AXIS_WORDS = {"x", "y", "z"}
POSITION_WORDS = AXIS_WORDS | {"qx", "qy", "qz", "qw", "rx", "ry", "rz", "tx", "ty", "tz", "pose", "quat", "quaternion"}
TURN_WORDS = {"roll", "pitch", "yaw", "orientation", "rotation", "rot", "wrist"}

SIDE_WORD = re.compile(r"left|right|(?<![a-z])[lr](?![a-z])")
SIDE_OF_A_FINGER = re.compile(r"(left|right|[lr])_?finger")
POSITION_RANGE = re.compile(r"(?P<first>\d+)(?:-(?P<last>\d+))?")
SO_ARM_TYPE = re.compile(r"(?<![a-z])so[-_]?(10[01]|follower)")
SO_ARM_JOINTS = 6  # The last is the gripper.


@dataclass(frozen=True)
class Hand:
    """The values of one gripper or hand, all in one column."""

    channels: tuple[Channel, ...]
    is_fingertips: bool = False  # The channels are x, y and z of the thumb's tip, then of each other tip.

    def __str__(self) -> str:
        first = self.channels[0]
        if len(self.channels) == 1:
            return str(first)
        positions = f"{first.column}:{first.position}-{self.channels[-1].position}"
        label = self._label()
        return f"{positions} ({label})" if label else positions

    def _label(self) -> str:
        first = self.channels[0]
        if self.is_fingertips:
            return "fingertips"
        if first.group:
            return first.group
        if first.name:
            return f"{first.name} to {self.channels[-1].name}"
        return ""


class _HandKey(NamedTuple):
    """What the channels of one hand share."""

    column: str
    side: str
    run: int = 0  # Hands with no side are told apart by the other values that lie between them.


def named_hands(channels: list[Channel], robot_type: str | None) -> list[Hand]:
    """`channels` are all actions, or all state."""
    return _fingertip_hands(channels) or _jointed_hands(channels) or _so_arm_grippers(channels, robot_type)


def asked_hand(entry: str, channels: list[Channel]) -> Hand:
    """The hand that one entry of --gripper means: a name, a position or a range, with or without `column:` before it.

    `channels` has the actions first, since a name found in both means the action.
    """
    column, _, wanted = entry.rpartition(":")
    positions = POSITION_RANGE.fullmatch(wanted)
    if positions:
        return _hand_at(column, positions, channels)

    in_column = [channel for channel in channels if column in ("", channel.column)]
    found = [channel for channel in in_column if wanted in _labels(channel)]
    if not found:
        raise unknown_name("--gripper", entry, _all_labels(channels))
    return Hand(tuple(channel for channel in found if channel.column == found[0].column))


def _hand_at(column: str, positions: re.Match[str], channels: list[Channel]) -> Hand:
    if not column and channels:
        column = channels[0].column
    first = int(positions["first"])
    last = int(positions["last"] or first)
    found = [channel for channel in channels if channel.column == column and first <= channel.position <= last]
    if not found or len(found) != last - first + 1:
        raise SieveError(f"--gripper: there is no {column}:{positions.string}. Positions count from 0.")
    return Hand(tuple(found))


def _labels(channel: Channel) -> list[str]:
    """All that it is called, from the outermost label to its own name."""
    return [label for label in (channel.column, channel.group, channel.name) if label]


def _all_labels(channels: list[Channel]) -> list[str]:
    labels = []
    for channel in channels:
        labels += _labels(channel)
    return list(dict.fromkeys(labels))


def _own_words(channel: Channel) -> set[str]:
    return words(f"{channel.name or ''} {channel.group or ''}")


def _all_words(channel: Channel) -> set[str]:
    return _own_words(channel) | words(channel.column)


def _side(channel: Channel) -> str:
    """l, r or nothing. The outermost label decides: `left_arm` and `right_finger` is the left gripper."""
    for label in map(str.lower, _labels(channel)):
        side = SIDE_WORD.search(label)
        if side and not SIDE_OF_A_FINGER.match(label, side.start()):
            return side.group()[0]
    return ""


def _fingertip_hands(channels: list[Channel]) -> list[Hand]:
    coordinates_of = defaultdict(list)
    for channel in channels:
        said = _own_words(channel)
        if "tip" in said and said & FINGER_WORDS and said & AXIS_WORDS:
            coordinates_of[_HandKey(channel.column, _side(channel))].append(channel)

    hands = []
    for coordinates in coordinates_of.values():
        thumb = [channel for channel in coordinates if "thumb" in _own_words(channel)]
        others = [channel for channel in coordinates if channel not in thumb]
        tip_count, left_over = divmod(len(coordinates), len(AXIS_WORDS))
        if thumb and tip_count >= 2 and not left_over:
            hands.append(Hand((*thumb, *others), is_fingertips=True))
    return hands


def _jointed_hands(channels: list[Channel]) -> list[Hand]:
    joints = [channel for channel in channels if _is_hand_joint(channel)]
    openings = [channel for channel in joints if not _all_words(channel) & RATE_WORDS]
    hands = []
    first_column_of: dict[str, str] = {}  # By side. One gripper is often stored in several columns.
    for key, hand_joints in _by_hand(openings or joints).items():
        first_column = first_column_of.setdefault(key.side, key.column)
        if key.column == first_column:
            hands.append(Hand(tuple(hand_joints)))
    return hands


def _is_hand_joint(channel: Channel) -> bool:
    own = _own_words(channel)
    column_words = words(channel.column)
    said = own | column_words
    naming_words = own | (column_words - {"index"})  # In a column's name, an index is no finger.
    if not naming_words & HAND_WORDS or said & (POSITION_WORDS | FORCE_WORDS):
        return False
    # `hand_yaw` turns the whole hand, but `thumb_yaw` is one of its joints.
    return bool(own & FINGER_WORDS) or not said & TURN_WORDS


def _by_hand(joints: list[Channel]) -> dict[_HandKey, list[Channel]]:
    joints_of = defaultdict(list)
    run = 0
    next_position = None
    for channel in joints:
        if channel.position != next_position:
            run += 1
        next_position = channel.position + 1
        side = _side(channel)
        key = _HandKey(channel.column, side, run=0 if side else run)
        joints_of[key].append(channel)
    return joints_of


def _so_arm_grippers(channels: list[Channel], robot_type: str | None) -> list[Hand]:
    """SO-100 and SO-101 arms are often recorded with no names."""
    if not SO_ARM_TYPE.search(str(robot_type).lower()):
        return []
    joints = [channel for channel in channels if channel.column == channels[0].column]
    if len(joints) % SO_ARM_JOINTS:
        return []
    return [Hand((channel,)) for channel in joints[SO_ARM_JOINTS - 1 :: SO_ARM_JOINTS]]
