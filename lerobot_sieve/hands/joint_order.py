"""Find which value of a dataset's column each joint of a preset is.

Each step places only the joints that the steps before it left:

1. A value whose name is the joint's `recorded_as`, or the joint's own in any spelling.
2. Values that are named only for a part of the body, such as `left_arm_3` or a group of modality.json, go to that
   part's joints in the preset's order.
3. The value at the joint's own position, if its name says nothing against that and no other joint has moved.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from lerobot_sieve.dataset.features import Channel
from lerobot_sieve.hands.joint_names import JointName, Place, parse_joint_name, parse_joint_names
from lerobot_sieve.hands.robots import Robot
from lerobot_sieve.support.errors import SieveError


@dataclass(frozen=True)
class JointOrder:
    width: int  # Of the column.
    positions: dict[str, int]  # By the joint's name in the preset.


def preset_order(robot: Robot) -> JointOrder:
    positions = {joint.name: position for position, joint in enumerate(robot.joints) if joint.name}
    return JointOrder(width=len(robot.joints), positions=positions)


def joint_order(robot: Robot, channels: Sequence[Channel]) -> JointOrder:
    """`channels` are the values of the preset's column. Raises SieveError if their names contradict the preset."""
    matching = _Matching(robot, channels)
    matching.place_as_recorded()
    matching.place_by_name()
    # A column of another width was not laid out for this preset, so no order can be assumed in it.
    if matching.unplaced and len(channels) != len(robot.joints):
        raise SieveError(
            f"--robot.preset={robot.name} needs {len(robot.joints)} values in {robot.column}, or a value named for "
            f"each joint, and none is named for {matching.unplaced[0]}. Choose or copy another."
        )
    matching.place_by_part()
    matching.place_by_position()
    positions = {joint: matching.positions[joint] for joint in matching.joint_names}
    return JointOrder(width=len(channels), positions=positions)


@dataclass(frozen=True)
class _Value:
    """One value of the column."""

    channel: Channel
    position: int
    own_name: JointName
    full_name: JointName  # With what its group says, and the side of a robot that has only one.


class _Matching:
    """The steps fill in `positions`. Throughout, a `joint` is a name as the preset spells it."""

    def __init__(self, robot: Robot, channels: Sequence[Channel]) -> None:
        self.robot = robot
        self.preset_positions = preset_order(robot).positions
        self.joint_names = _joint_names(robot, list(self.preset_positions))
        self.values = _values(robot, channels)
        self.positions: dict[str, int] = {}

    @property
    def unplaced(self) -> list[str]:
        return [joint for joint in self.joint_names if joint not in self.positions]

    @property
    def free_values(self) -> list[_Value]:
        return [value for value in self.values if value.position not in self.positions.values()]

    def place_as_recorded(self) -> None:
        for joint in self.robot.joints:
            if joint.name and joint.recorded_as:
                found = self._free_values_spelt(joint.recorded_as)
                if not found:
                    raise self._refusal(f"no value is named {joint.recorded_as}")
                self._place(joint.name, found)

    def place_by_name(self) -> None:
        # A series that the dataset counts from 1 and the URDF from 0 has the same names for different joints.
        joints = [joint for joint in self.unplaced if self._is_counted_alike(self.joint_names[joint])]
        for joint in joints:
            self._place(joint, self._free_values_spelt(joint))
        for joint in joints:
            name = self.joint_names[joint]
            namesakes = [other for other in self.unplaced if self.joint_names[other] == name]
            if namesakes == [joint] and not name.is_blank:
                found = [value for value in self.free_values if name in (value.full_name, value.own_name)]
                self._place(joint, found)

    def place_by_part(self) -> None:
        values_of: dict[Place, list[_Value]] = defaultdict(list)
        for value in self.free_values:
            if value.full_name.place.limb and value.full_name.may_be_an_angle:
                values_of[value.full_name.place].append(value)
        narrowest_first = sorted(values_of, key=lambda part: part.detail, reverse=True)
        for part in narrowest_first:
            values = values_of[part]
            joints = [joint for joint in self.unplaced if self.joint_names[joint].place.is_within(part)]
            is_one_series = len({value.full_name.stem for value in values}) == 1
            if len(joints) == len(values) and is_one_series and self._is_in_order(joints, values):
                for joint, value in zip(joints, values, strict=True):
                    self.positions[joint] = value.position

    def place_by_position(self) -> None:
        unplaced = self.unplaced
        if not unplaced:
            return
        if any(position != self.preset_positions[joint] for joint, position in self.positions.items()):
            raise self._refusal(f"the values are in another order, and none is named for {unplaced[0]}")

        joints_of_series = defaultdict(list)
        for joint in unplaced:
            value = self.values[self.preset_positions[joint]]
            if _rules_out(value.full_name, self.joint_names[joint]):
                raise self._refusal(f"{joint} would be read from {value.channel}")
            joints_of_series[value.full_name.stem].append(joint)
            self.positions[joint] = value.position

        for joints in joints_of_series.values():
            values = [self.values[self.positions[joint]] for joint in joints]
            if not self._is_in_order(joints, values):
                raise self._refusal(f"the values from {values[0].channel} on are numbered out of order")

    def _free_values_spelt(self, text: str) -> list[_Value]:
        return [value for value in self.free_values if value.channel.name == text]

    def _place(self, joint: str, found: list[_Value]) -> None:
        if len(found) > 1:
            raise self._refusal(f"{found[0].channel} and {found[1].channel} both name {joint}")
        if found:
            self.positions[joint] = found[0].position

    def _is_counted_alike(self, name: JointName) -> bool:
        """Whether the preset and the dataset have the same numbers in this name's series."""
        stem = name.stem
        value_names = [value.own_name for value in self.values] + [value.full_name for value in self.values]
        in_preset = {other.numbers for other in self.joint_names.values() if other.stem == stem}
        in_dataset = {other.numbers for other in value_names if other.stem == stem}
        return in_preset == in_dataset

    def _is_in_order(self, joints: list[str], values: list[_Value]) -> bool:
        """Whether the numbers of these values allow pairing them with these joints, one by one."""
        numbers = [value.full_name.numbers for value in values]
        joint_numbers = [self.joint_names[joint].numbers for joint in joints]
        if sorted(numbers) == sorted(joint_numbers):
            return numbers == joint_numbers
        return not _is_a_count(numbers) or numbers == sorted(numbers)

    def _refusal(self, problem: str) -> SieveError:
        return SieveError(
            f"The names in {self.robot.column} do not fit --robot.preset={self.robot.name}: {problem}. "
            "Choose another preset, or copy this one and give each joint its name in the dataset as `recorded_as`."
        )


def _joint_names(robot: Robot, joints: list[str]) -> dict[str, JointName]:
    names = parse_joint_names(joints)
    return {joint: _with_side(name, robot) for joint, name in zip(joints, names, strict=True)}


def _values(robot: Robot, channels: Sequence[Channel]) -> list[_Value]:
    own_names = parse_joint_names([channel.name or "" for channel in channels])
    values = []
    for position, channel in enumerate(channels):
        own_name = own_names[position]
        full_name = _with_side(_with_group(own_name, channel), robot)
        values.append(_Value(channel=channel, position=position, own_name=own_name, full_name=full_name))
    return values


def _with_side(name: JointName, robot: Robot) -> JointName:
    """On a robot with one hand, an arm or a finger is on that hand's side unless its name gives another."""
    if len(robot.hands) > 1 or name.place.limb not in ("arm", "hand"):
        return name
    [side] = robot.hands
    return replace(name, place=name.place.completed_by(Place(side=side)))


def _with_group(own: JointName, channel: Channel) -> JointName:
    """What a value's own name and its group in modality.json say together."""
    group = parse_joint_name(channel.group or "")
    group_side = Place(side=group.place.side)
    # A group called arm often includes the hand, and one called hand the wrist.
    is_arm_in_hand = group.place.limb == "hand" and own.place.segment in ("shoulder", "elbow")
    if is_arm_in_hand or own.place.contradicts(group_side):
        raise SieveError(
            f"meta/info.json and meta/modality.json disagree: {channel} is in the group {channel.group}. "
            "Correct one of them."
        )
    if own.place.limb:
        return replace(own, place=own.place.completed_by(group_side))
    return replace(own, place=own.place.completed_by(group.place), other_words=own.other_words | group.other_words)


def _is_a_count(numbers: list[tuple[int, ...]]) -> bool:
    """Numbers that repeat, or that vary in two places of a name, give no order to go against."""
    varying = [column for column in zip(*numbers, strict=False) if len(set(column)) > 1]
    return len(varying) == 1 and len(set(numbers)) == len(numbers)


def _rules_out(value: JointName, joint: JointName) -> bool:
    """Whether a value's name speaks against taking it for this joint, given that no earlier step paired the two."""
    if value.place.segment and joint.place.segment:  # Had they been the same joint, their names would have matched.
        return True
    if joint.place.limb and joint.may_be_an_angle and not value.may_be_an_angle:
        return True
    return value.place.contradicts(joint.place)
