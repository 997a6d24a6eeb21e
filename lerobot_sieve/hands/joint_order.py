"""Find which value of a dataset's column each joint of a preset is.

Each step places only the joints that the steps before it left:

1. A value whose name is the joint's, in any spelling, or the joint's `recorded_as`.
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
    return JointOrder(len(robot.joints), {joint.name: at for at, joint in enumerate(robot.joints) if joint.name})


def joint_order(robot: Robot, channels: Sequence[Channel]) -> JointOrder:
    """`channels` are the values of the preset's column."""
    matching = _Matching(robot, channels)
    matching.place_by_name()
    # A column of another width was not laid out for this preset, so no order can be assumed in it.
    if matching.unplaced and len(channels) != len(robot.joints):
        raise SieveError(
            f"--robot.preset={robot.name} needs {len(robot.joints)} values in {robot.column}, or a value named for "
            f"each joint, and none is named for {matching.unplaced[0]}. Choose or copy another."
        )
    matching.place_by_part()
    matching.place_by_position()
    return JointOrder(len(channels), {name: matching.positions[name] for name in matching.joints})


class _Matching:
    def __init__(self, robot: Robot, channels: Sequence[Channel]) -> None:
        self.robot = robot
        self.channels = channels
        self.own_positions = preset_order(robot).positions
        joints = map(self._with_side, parse_joint_names(list(self.own_positions)))
        self.joints = dict(zip(self.own_positions, joints, strict=True))
        self.value_names = parse_joint_names([channel.name or "" for channel in channels])
        described = map(_with_group, self.value_names, channels)
        self.values = [self._with_side(value) for value in described]
        self.positions: dict[str, int] = {}

    @property
    def unplaced(self) -> list[str]:
        return [name for name in self.joints if name not in self.positions]

    @property
    def free(self) -> list[int]:
        return [at for at in range(len(self.channels)) if at not in self.positions.values()]

    def place_by_name(self) -> None:
        for joint in self.robot.joints:
            if joint.name and joint.recorded_as:
                found = [at for at in self.free if self.channels[at].name == joint.recorded_as]
                if not found:
                    raise self._refusal(f"no value is named {joint.recorded_as}")
                self._place(joint.name, found)
        # A series that the dataset counts from 1 and the URDF from 0 has the same names for different joints.
        counted_alike = [name for name in self.unplaced if self._is_counted_alike(self.joints[name])]
        for name in counted_alike:
            self._place(name, [at for at in self.free if self.channels[at].name == name])
        for name in counted_alike:
            meaning = self.joints[name]
            namesakes = [other for other in self.unplaced if self.joints[other] == meaning]
            if namesakes == [name] and not meaning.is_blank:
                self._place(name, [at for at in self.free if meaning in (self.values[at], self.value_names[at])])

    def place_by_part(self) -> None:
        parts: dict[Place, list[int]] = defaultdict(list)
        for at in self.free:
            if self.values[at].place.limb and self.values[at].may_be_an_angle:
                parts[self.values[at].place].append(at)
        for place in sorted(parts, key=lambda place: -place.detail):
            positions = parts[place]
            names = [name for name in self.unplaced if self.joints[name].place.is_within(place)]
            is_one_series = len({self.values[at].stem for at in positions}) == 1
            if len(names) == len(positions) and is_one_series and self._is_in_order(names, positions):
                self.positions.update(zip(names, positions, strict=True))

    def place_by_position(self) -> None:
        unplaced = self.unplaced
        if not unplaced:
            return
        if any(at != self.own_positions[name] for name, at in self.positions.items()):
            raise self._refusal(f"the values are in another order, and none is named for {unplaced[0]}")
        series = defaultdict(list)
        for name in unplaced:
            at = self.own_positions[name]
            if _rules_out(self.values[at], self.joints[name]):
                raise self._refusal(f"{name} would be read from {self.channels[at]}")
            series[self.values[at].stem].append(name)
            self.positions[name] = at
        for names in series.values():
            positions = [self.positions[name] for name in names]
            if not self._is_in_order(names, positions):
                raise self._refusal(f"the values from {self.channels[positions[0]]} on are numbered out of order")

    def _place(self, name: str, found: list[int]) -> None:
        if len(found) > 1:
            raise self._refusal(f"{self.channels[found[0]]} and {self.channels[found[1]]} both name {name}")
        if found:
            self.positions[name] = found[0]

    def _with_side(self, name: JointName) -> JointName:
        """On a robot with one hand, an arm or a finger is on that hand's side unless its name gives another."""
        if len(self.robot.hands) > 1 or name.place.limb not in ("arm", "hand"):
            return name
        return replace(name, place=name.place.completed_by(Place(side=next(iter(self.robot.hands)))))

    def _is_counted_alike(self, joint: JointName) -> bool:
        in_preset = {other.numbers for other in self.joints.values() if other.stem == joint.stem}
        in_dataset = {value.numbers for value in (*self.value_names, *self.values) if value.stem == joint.stem}
        return in_preset == in_dataset

    def _is_in_order(self, names: list[str], positions: list[int]) -> bool:
        """Whether the numbers of these values allow pairing them with these joints, one by one."""
        numbers = [self.values[at].numbers for at in positions]
        joint_numbers = [self.joints[name].numbers for name in names]
        if sorted(numbers) == sorted(joint_numbers):
            return numbers == joint_numbers
        # Numbers that repeat, or that vary in two places of a name, give no order to go against.
        varying = [column for column in zip(*numbers, strict=False) if len(set(column)) > 1]
        is_a_count = len(varying) == 1 and len(set(numbers)) == len(numbers)
        return not is_a_count or numbers == sorted(numbers)

    def _refusal(self, problem: str) -> SieveError:
        return SieveError(
            f"The names in {self.robot.column} do not fit --robot.preset={self.robot.name}: {problem}. "
            "Choose another preset, or copy this one and give each joint its name in the dataset as `recorded_as`."
        )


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
    return JointName(own.place.completed_by(group.place), own.other_words | group.other_words, own.numbers)


def _rules_out(value: JointName, joint: JointName) -> bool:
    """Whether a value's name speaks against taking it for this joint, given that no earlier step paired the two."""
    if value.place.segment and joint.place.segment:
        return True
    if joint.place.limb and joint.may_be_an_angle and not value.may_be_an_angle:
        return True
    return value.place.contradicts(joint.place)
