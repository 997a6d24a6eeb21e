"""Forward kinematics: where a URDF's links are, given its joints' positions.

A joint at position q moves its child, in its parent's frame, by

    origin @ (I + sin(q) K + (1 - cos(q)) K^2 + q S)

where K is the cross-product matrix of a hinge's axis, and S shifts along a slider's. pytorch-kinematics does the same
one joint at a time, which takes too long for a robot that is being driven.
"""

from collections.abc import Iterable
from xml.etree.ElementTree import Element

import numpy as np
from scipy.spatial.transform import Rotation

from lerobot_sieve.support.errors import SieveError

HINGES = ("revolute", "continuous")
SLIDER = "prismatic"
LinkPoses = dict[str, np.ndarray]  # (frames, 4, 4) for each link, in the frame of the robot's root.


class Links:
    """The part of a robot's tree that leads to some of its links."""

    def __init__(self, urdf: Element, wanted: Iterable[str]) -> None:
        joints = _leading_to(wanted, urdf)
        self.joint_names = [joint.get("name", "") for joint in joints]  # Parents come before their children.
        self._parents = [_link_at(joint, "parent") for joint in joints]
        self._children = [_link_at(joint, "child") for joint in joints]
        self._roots = {*wanted, *self._parents} - set(self._children)
        self._terms = np.array([_terms(joint) for joint in joints]).reshape(len(joints), 4, 16)

    def poses(self, positions: np.ndarray) -> LinkPoses:
        """`positions` is (frames, joints), in radians or metres. That of a fixed joint is ignored."""
        by_joint = positions.T
        factors = np.stack([np.ones_like(by_joint), np.sin(by_joint), 1 - np.cos(by_joint), by_joint], axis=2)
        moves = (factors @ self._terms).reshape(len(by_joint), len(positions), 4, 4)
        poses = dict.fromkeys(self._roots, np.tile(np.eye(4), (len(positions), 1, 1)))
        for parent, child, move in zip(self._parents, self._children, moves, strict=True):
            poses[child] = poses[parent] @ move
        return poses


def _leading_to(links: Iterable[str], urdf: Element) -> list[Element]:
    joint_above = {_link_at(joint, "child"): joint for joint in urdf.findall("joint")}
    needed: dict[Element, None] = {}
    for link in links:
        chain: list[Element] = []
        while link in joint_above:
            if joint_above[link] in chain:
                raise SieveError(f"--robot.urdf: the link {link} is its own parent.")
            chain.append(joint_above[link])
            link = _link_at(chain[-1], "parent")
        needed |= dict.fromkeys(reversed(chain))
    return list(needed)


def _link_at(joint: Element, end: str) -> str:
    element = joint.find(end)
    return "" if element is None else element.get("link", "")


def _terms(joint: Element) -> np.ndarray:
    """(4, 4, 4): the origin times I, K, K^2 and S."""
    origin = np.eye(4)
    origin[:3, :3] = Rotation.from_euler("xyz", _vector(joint, "origin", "rpy", "0 0 0")).as_matrix()
    origin[:3, 3] = _vector(joint, "origin", "xyz", "0 0 0")
    axis = _vector(joint, "axis", "xyz", "1 0 0")
    axis /= np.linalg.norm(axis) or 1
    turn = np.zeros((4, 4))
    shift = np.zeros((4, 4))
    if joint.get("type") in HINGES:
        turn[:3, :3] = np.cross(np.eye(3), axis)
    elif joint.get("type") == SLIDER:
        shift[:3, 3] = axis
    return origin @ np.array([np.eye(4), turn, turn @ turn, shift])


def _vector(joint: Element, tag: str, attribute: str, default: str) -> np.ndarray:
    element = joint.find(tag)
    text = default if element is None else element.get(attribute, default)
    try:
        return np.array(text.split(), float).reshape(3)
    except ValueError as error:
        raise SieveError(f"--robot.urdf: the {tag} of {joint.get('name')} has {attribute}={text!r}.") from error
