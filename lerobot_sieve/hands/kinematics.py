"""From joint angles to wrists, knuckles and fingertips, through a robot's URDF files."""

from collections.abc import Mapping
from xml.etree import ElementTree

import numpy as np

from lerobot_sieve.dataset.episodes import Dataset
from lerobot_sieve.dataset.features import channels_of
from lerobot_sieve.hands.geometry import unit
from lerobot_sieve.hands.hand_columns import HandColumns
from lerobot_sieve.hands.joint_order import JointOrder, joint_order, preset_order
from lerobot_sieve.hands.links import LinkPoses, Links
from lerobot_sieve.hands.recordings import (
    FINGERS,
    INDEX_KNUCKLE,
    OUTER_KNUCKLE,
    SIDES,
    TIPS,
    WRIST,
    Landmarks,
    absent_points,
)
from lerobot_sieve.hands.robots import Joint, Point, Robot, RobotHand, load_robot, robot_for
from lerobot_sieve.hands.settings import RobotSettings
from lerobot_sieve.hands.urdf import assembled_urdf, joints_of, links_named_by
from lerobot_sieve.support.errors import SieveError

# A human palm's length over its index finger's. It is an estimate, and was not tuned. Seven real EgoDex episodes
# have about 0.95 to 1.0.
PALM_OVER_FINGER = 1.05


def joint_columns(dataset: Dataset, has_tracked_hands: bool, settings: RobotSettings) -> HandColumns | None:
    """How to read hands from a dataset's joint angles. None if it stores hands, and no robot was asked for."""
    if has_tracked_hands and settings == RobotSettings():
        return None
    robot = _choose_robot(dataset, settings.preset)
    if robot.column not in dataset.features:
        raise SieveError(f"--robot.preset={robot.name} needs the column {robot.column}. Choose or copy another.")
    order = joint_order(robot, channels_of(robot.column, dataset.features, dataset.modality))
    if not settings.urdf:
        raise SieveError(
            f"The preset {robot.name} needs the robot's geometry. Pass --robot.urdf=FILE, or [BODY,LEFT,RIGHT]."
        )
    urdf = assembled_urdf(robot, [file.expanduser() for file in settings.urdf])
    return HandColumns(names=[robot.column], landmarks=Kinematics(robot, urdf, order))


def _choose_robot(dataset: Dataset, preset: str | None) -> Robot:
    if preset:
        return load_robot(preset)
    state = dataset.features.get("observation.state")
    robot = robot_for(dataset.robot_type, state.width if state else 0)
    if robot is None:
        raise SieveError(
            f"No preset fits the robot_type {dataset.robot_type!r}. Pass --robot.preset=NAME_OR_FILE and --robot.urdf."
        )
    return robot


class Kinematics:
    """Call it with an episode's columns to get its Landmarks."""

    def __init__(self, robot: Robot, urdf: ElementTree.Element, order: JointOrder | None = None) -> None:
        """`urdf` is from `assembled_urdf`. `order` says where each joint's value lies, if not in the preset's order."""
        self.robot = robot
        self.urdf = urdf
        self.order = order or preset_order(robot)
        self._links = Links(urdf, links_named_by(robot))

        # (values + 1, joints): angles = (values, 1) @ drives.
        urdf_joints = joints_of(urdf)
        movable = self._links.joint_names
        self._drives = np.stack([self._drive(name, urdf_joints) for name in movable], axis=1)

        rest_poses = self._links.poses(np.zeros((1, len(movable))))
        self._hand_points = {side: _hand_points(hand, rest_poses) for side, hand in robot.hands.items()}

    def __call__(self, arrays: Mapping[str, np.ndarray]) -> Landmarks:
        values = arrays[self.robot.column].reshape(-1, self.order.width)
        if not np.isfinite(values).all():
            raise ValueError(f"{self.robot.column} has NaN or infinity")
        angles = values @ self._drives[:-1] + self._drives[-1]
        poses = self._links.poses(angles)

        points = absent_points(len(values))
        for side, hand_points in self._hand_points.items():
            for slot, point in hand_points.items():
                points[:, SIDES.index(side), slot] = _positions(point, poses)
        body = poses[self.robot.chest.link].copy()
        body[:, :3, 3] = _positions(self.robot.chest, poses)
        return Landmarks(points=points, body=body)

    def _drive(self, name: str, urdf_joints: dict[str, ElementTree.Element], depth: int = 0) -> np.ndarray:
        """(values + 1,): what each recorded value adds to this joint's angle, and then a constant."""
        drive = np.zeros(self.order.width + 1)
        recorded = {joint.name: joint for joint in self.robot.joints}
        if name in recorded:
            drive[self.order.positions[name]] = 1
            return _scaled(drive, recorded[name])

        mimic = urdf_joints[name].find("mimic")
        is_circular = depth >= len(urdf_joints)
        if mimic is None or mimic.get("joint") not in urdf_joints or is_circular:
            return drive  # Nothing moves it.
        follower = Joint(name=name, scale=float(mimic.get("multiplier", 1)), offset=float(mimic.get("offset", 0)))
        return _scaled(self._drive(mimic.attrib["joint"], urdf_joints, depth + 1), follower)


def _scaled(drive: np.ndarray, joint: Joint) -> np.ndarray:
    scaled = drive * joint.scale
    scaled[-1] += joint.offset
    return scaled


def _positions(point: Point, poses: LinkPoses) -> np.ndarray:
    """(frames, 3)"""
    homogeneous = poses[point.link] @ np.append(point.xyz, 1)
    return homogeneous[:, :3]


def _hand_points(hand: RobotHand, rest_poses: LinkPoses) -> dict[int, Point]:
    """The points that this hand has, by their slot in Landmarks.points."""
    points = {WRIST: _wrist(hand, rest_poses), INDEX_KNUCKLE: hand.knuckles[0], OUTER_KNUCKLE: hand.knuckles[1]}
    for finger, tip in hand.tips.items():
        points[TIPS.start + FINGERS.index(finger)] = tip
    return points


def _wrist(hand: RobotHand, rest_poses: LinkPoses) -> Point:
    """A hand's base link lies wherever its maker put it. A human wrist lies about one finger behind the knuckles."""
    index_knuckle = _positions(hand.knuckles[0], rest_poses)[0]
    outer_knuckle = _positions(hand.knuckles[1], rest_poses)[0]
    index_tip = _positions(hand.tips["index"], rest_poses)[0]
    base = _positions(hand.base, rest_poses)[0]

    between_knuckles = (index_knuckle + outer_knuckle) / 2
    palm_length = PALM_OVER_FINGER * np.linalg.norm(index_tip - index_knuckle)
    wrist = between_knuckles + palm_length * unit(base - between_knuckles)

    base_pose = rest_poses[hand.base.link][0]
    x, y, z, _ = np.linalg.solve(base_pose, np.append(wrist, 1))
    return Point(link=hand.base.link, xyz=(x, y, z))
