"""From joint angles to wrists, knuckles and fingertips, through a robot's URDF files."""

from collections.abc import Mapping
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from lerobot_sieve.dataset.episodes import Dataset
from lerobot_sieve.dataset.features import channels_of
from lerobot_sieve.hands.hand_columns import HandColumns
from lerobot_sieve.hands.joint_order import JointOrder, joint_order, preset_order
from lerobot_sieve.hands.recordings import FINGERS, INDEX_KNUCKLE, POINT_COUNT, SIDES, TIPS, WRIST, Landmarks, unit
from lerobot_sieve.hands.robots import Joint, Point, Robot, RobotHand, load_robot, robot_for
from lerobot_sieve.hands.settings import RobotSettings
from lerobot_sieve.support.errors import SieveError, require

PALM_OVER_FINGER = 1.05


def joint_columns(dataset: Dataset, has_tracked_hands: bool, settings: RobotSettings) -> HandColumns | None:
    if has_tracked_hands and settings == RobotSettings():
        return None
    robot_type, state = dataset.info.get("robot_type"), dataset.features.get("observation.state")
    robot = load_robot(settings.preset) if settings.preset else robot_for(robot_type, state.width if state else 0)
    if robot is None:
        raise SieveError(
            f"No preset fits the robot_type {robot_type!r}. Pass --robot.preset=NAME_OR_FILE and --robot.urdf."
        )
    if robot.column not in dataset.features:
        raise SieveError(f"--robot.preset={robot.name} needs the column {robot.column}. Choose or copy another.")
    order = joint_order(robot, channels_of(robot.column, dataset.features, dataset.modality))
    if not settings.urdf:
        raise SieveError(
            f"The preset {robot.name} needs the robot's geometry. Pass --robot.urdf=FILE, or [BODY,LEFT,RIGHT]."
        )
    files = [settings.urdf] if isinstance(settings.urdf, str | Path) else settings.urdf
    return HandColumns([robot.column], Kinematics(robot, [Path(file).expanduser() for file in files], order))


def assembled_urdf(robot: Robot, files: list[Path]) -> ElementTree.Element:
    """One tree of bare links and joints, with each separate hand fixed to the body."""
    whole = ElementTree.Element("robot", name=robot.name)
    for file in files:
        try:
            part = ElementTree.parse(file).getroot()
        except (OSError, ElementTree.ParseError) as error:
            raise SieveError(f"--robot.urdf: cannot read {file} ({error}).") from error
        whole.extend(ElementTree.Element("link", link.attrib) for link in part.findall("link"))
        whole.extend(part.findall("joint"))
    children = {child.get("link") for child in whole.findall("joint/child")}
    for mount in (hand.mount for hand in robot.hands.values() if hand.mount and hand.mount.link not in children):
        joint = ElementTree.SubElement(whole, "joint", name=f"{mount.link}_mount", type="fixed")
        ElementTree.SubElement(joint, "parent", link=mount.on)
        ElementTree.SubElement(joint, "child", link=mount.link)
        ElementTree.SubElement(joint, "origin", xyz=" ".join(map(str, mount.xyz)), rpy=" ".join(map(str, mount.rpy)))
    return whole


class Kinematics:
    def __init__(self, robot: Robot, files: list[Path], order: JointOrder | None = None) -> None:
        """`order` says where each joint's value lies. Unset, the values are in the preset's order."""
        require("pytorch_kinematics", "Mining from joint angles", "hands")
        import pytorch_kinematics

        urdf = assembled_urdf(robot, files)
        self.robot = robot
        self.urdf = urdf
        self.order = order or preset_order(robot)
        links = [link.get("name") for link in urdf.findall("link")]
        joints = {joint.get("name", ""): joint for joint in urdf.findall("joint")}
        points = [
            robot.chest,
            *(p for hand in robot.hands.values() for p in (hand.base, *hand.knuckles, *hand.tips.values())),
        ]
        needed = [point.link for point in points] + [end.get("link") for end in urdf.findall("joint/*[@link]")]
        lacking = [name for name in needed if name not in links] + [
            j.name for j in robot.joints if j.name and j.name not in joints
        ]
        if lacking:
            raise SieveError(
                f"--robot.urdf: the preset {robot.name} needs {lacking[0]}, which no file has. "
                "Pass the body and both hands."
            )
        if len(set(links)) < len(links) or len(links) != len(joints) + 1:
            raise SieveError(
                f"--robot.urdf: the files do not make one robot. Pass each that {robot.name} needs once, and no other."
            )
        self._chain = pytorch_kinematics.build_chain_from_urdf(ElementTree.tostring(urdf))
        self._drives = self._drive_matrix(joints)
        rest = self._link_poses(np.zeros((1, self._drives.shape[1])))
        self._wrists = {side: _wrist(hand, rest) for side, hand in robot.hands.items()}

    def __call__(self, arrays: Mapping[str, np.ndarray]) -> Landmarks:
        values = arrays[self.robot.column].reshape(-1, self.order.width)
        if not np.isfinite(values).all():
            raise ValueError(f"{self.robot.column} has NaN or infinity")
        poses = self._link_poses(values @ self._drives[:-1] + self._drives[-1])
        points = np.full((len(values), 2, POINT_COUNT, 3), np.nan)
        for side, hand in self.robot.hands.items():
            named = {WRIST: self._wrists[side]} | {INDEX_KNUCKLE + at: point for at, point in enumerate(hand.knuckles)}
            for at, point in (named | {TIPS.start + FINGERS.index(f): point for f, point in hand.tips.items()}).items():
                points[:, SIDES.index(side), at] = _place(point, poses)
        body = poses[self.robot.chest.link].copy()
        body[:, :3, 3] = _place(self.robot.chest, poses)
        return Landmarks(points, body)

    def _drive_matrix(self, joints: dict[str, ElementTree.Element]) -> np.ndarray:
        """(values + 1, the chain's joints): each angle as an affine function of the recorded values."""
        recorded = {joint.name: joint for joint in self.robot.joints}

        def drive(name: str, depth: int = 0) -> np.ndarray:
            column = np.zeros(self.order.width + 1)
            mimic = joints[name].find("mimic")
            if name in recorded:
                joint = recorded[name]
                column[self.order.positions[name]] = 1
            elif mimic is not None and mimic.get("joint") in joints and depth < len(joints):
                # pytorch-kinematics reads mimic joints, but does not apply them.
                joint = Joint(name, float(mimic.get("multiplier", 1)), float(mimic.get("offset", 0)))
                column = drive(mimic.attrib["joint"], depth + 1)
            else:
                return column
            column *= joint.scale
            column[-1] += joint.offset
            return column

        return np.stack([drive(name) for name in self._chain.get_joint_parameter_names()], axis=1)

    def _link_poses(self, angles: np.ndarray) -> dict[str, np.ndarray]:
        import torch

        with torch.no_grad():
            poses = self._chain.forward_kinematics(torch.from_numpy(angles).float())
        return {link: pose.get_matrix().numpy() for link, pose in poses.items()}


def _place(point: Point, poses: dict[str, np.ndarray]) -> np.ndarray:
    return (poses[point.link] @ np.append(point.xyz, 1))[:, :3]


def _wrist(hand: RobotHand, rest: dict[str, np.ndarray]) -> Point:
    """A hand's base link lies wherever its maker put it. A human wrist lies about one finger behind the knuckles."""
    index, outer = (_place(point, rest)[0] for point in hand.knuckles)
    finger = np.linalg.norm(_place(hand.tips["index"], rest)[0] - index)
    backward = unit(_place(hand.base, rest)[0] - (index + outer) / 2)
    x, y, z, _ = np.linalg.solve(
        rest[hand.base.link][0], np.append((index + outer) / 2 + PALM_OVER_FINGER * finger * backward, 1)
    )
    return Point(hand.base.link, (x, y, z))
