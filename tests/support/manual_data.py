"""Tiny stand-ins for the data that the manual assumes its reader has, under the names that it uses."""

import shutil
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

import lerobot_sieve
from lerobot_sieve.demo.hands import Performance, write_humans
from lerobot_sieve.demo.skills import SKILLS
from tests.support import painted, sittings
from tests.support.pages import CHECKOUT

FPS = 20
FRAMES = 48
PINCHER_JOINTS = ["reach", "sway", "roll", "close"]
G1_ARM_JOINTS = ["shoulder_pitch", "shoulder_roll", "shoulder_yaw", "elbow", "wrist_roll", "wrist_pitch", "wrist_yaw"]
INSPIRE_FINGERS = ["index", "middle", "ring", "pinky"]
G1_INSPIRE_WIDTH = 26


def write_inputs(folder: Path, towels: Path) -> None:
    shutil.copytree(towels, folder / "towels")
    banana = painted.write_v2(folder / "banana", lengths=tuple(range(20, 32)))
    for name, episodes in {"monday": [0, 1, 2], "tuesday": [3, 4], "phone": [5, 6]}.items():
        sittings.piece_of(banana, folder / name, episodes)
    sittings.rename_camera(folder / "phone", painted.CAMERA, "observation.images.phone")
    lerobot_sieve.select(towels, 1, method="random", episodes=[1, 2]).write(folder / "mine")

    humans = {f"{skill}/0": Performance(SKILLS[skill].words, skill) for skill in ("pull", "wipe", "pour")}
    write_humans(folder / "egodex", humans)

    seconds = np.arange(FRAMES) / FPS
    pulling = np.c_[-0.1 * seconds, 0.01 * seconds, 0.01 * seconds, 55 + seconds]
    _record(folder / "robot", "pincher", PINCHER_JOINTS, pulling)
    shutil.copy(CHECKOUT / "examples/pincher.toml", folder / "robot.toml")
    shutil.copy(CHECKOUT / "examples/pincher.urdf", folder / "robot.urdf")

    motors = [f"motor_{number}" for number in range(G1_INSPIRE_WIDTH)]
    _record(folder / "g1", "Unitree_G1_Inspire", motors, np.outer(0.2 * seconds, np.ones(G1_INSPIRE_WIDTH)))
    _write_g1_body(folder / "g1.urdf")
    _write_inspire_hand(folder / "left.urdf", "L")
    _write_inspire_hand(folder / "right.urdf", "R")


def write_results(folder: Path, inputs: Path) -> None:
    """What one page makes and another starts from."""
    robot = lerobot_sieve.RobotSettings(preset=str(inputs / "robot.toml"), urdf=[inputs / "robot.urdf"])
    lerobot_sieve.index(inputs / "egodex", folder / "pool")
    lerobot_sieve.mine(inputs / "robot", folder / "pool", folder / "mined", robot=robot)
    lerobot_sieve.mix(inputs / "robot", folder / "mined", folder / "robot-mix")


def _record(root: Path, robot_type: str, names: list[str], states: np.ndarray) -> None:
    """Two episodes, by lerobot's own writer. The picture is still, so optical flow has no say in mining."""
    from lerobot.datasets.lerobot_dataset import LeRobotDataset

    vector = {"dtype": "float32", "shape": (len(names),), "names": names}
    features = painted.features() | {"observation.state": vector, "action": vector}
    dataset = LeRobotDataset.create("me/robot", FPS, features, root=root, robot_type=robot_type)
    for episode in range(2):
        picture = painted.paint(episode, 0)
        for state in states.astype(np.float32):
            frame = {painted.CAMERA: picture, "observation.state": state, "action": state}
            dataset.add_frame(frame | {"task": SKILLS["pull"].words})
        dataset.save_episode()
    dataset.finalize()


class Urdf:
    """A tree of links, each on a hinge."""

    def __init__(self, root_link: str) -> None:
        self.robot = ElementTree.Element("robot", name=root_link)
        ElementTree.SubElement(self.robot, "link", name=root_link)

    def add(self, link: str, *, parent: str, xyz: str, joint_name: str) -> None:
        ElementTree.SubElement(self.robot, "link", name=link)
        joint = ElementTree.SubElement(self.robot, "joint", name=joint_name, type="continuous")
        ElementTree.SubElement(joint, "parent", link=parent)
        ElementTree.SubElement(joint, "child", link=link)
        ElementTree.SubElement(joint, "origin", xyz=xyz)
        ElementTree.SubElement(joint, "axis", xyz="0 1 0")

    def write(self, path: Path) -> None:
        ElementTree.ElementTree(self.robot).write(path)


def _write_g1_body(path: Path) -> None:
    """It has the names that the preset needs, and a made-up shape."""
    body = Urdf("torso_link")
    for side in ("left", "right"):
        parent = "torso_link"
        for joint in G1_ARM_JOINTS:
            link = f"{side}_{joint}_link"
            body.add(link, parent=parent, xyz="0.06 0 0", joint_name=f"{side}_{joint}_joint")
            parent = link
    body.write(path)


def _write_inspire_hand(path: Path, side: str) -> None:
    """It has the names that the preset needs, and a made-up shape."""
    palm = f"{side}_hand_base_link"
    hand = Urdf(palm)

    def add(part: str, parent: str, xyz: str) -> str:
        link = f"{side}_{part}"
        hand.add(link, parent=parent, xyz=xyz, joint_name=f"{link}_joint")
        return link

    for at, finger in enumerate(INSPIRE_FINGERS):
        knuckle = add(f"{finger}_proximal", palm, f"0.09 {0.02 * at - 0.03} 0")
        add(f"{finger}_tip", knuckle, "0.08 0 0")
    thumb_base = add("thumb_proximal_yaw", palm, "0.03 -0.04 0")
    thumb_knuckle = add("thumb_proximal_pitch", thumb_base, "0.02 0 0")
    add("thumb_tip", thumb_knuckle, "0.06 0 0")
    hand.write(path)
