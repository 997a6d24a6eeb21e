"""The robot's preset and URDF, which `mine` leaves in its manifest so that `mix` computes the same hands."""

from pathlib import Path
from xml.etree import ElementTree

from lerobot_sieve.dataset.stores.folder import Store
from lerobot_sieve.hands.corpora import DatasetCorpus
from lerobot_sieve.hands.kinematics import Kinematics
from lerobot_sieve.hands.recordings import Corpus
from lerobot_sieve.hands.settings import RobotSettings

ROBOT_PRESET = "robot.toml"
ROBOT_URDF = "robot.urdf"


def kinematics_of(robot: Corpus) -> Kinematics | None:
    """None if the robot's hands are stored, and not computed from joint angles."""
    if isinstance(robot, DatasetCorpus) and isinstance(robot.hands.landmarks, Kinematics):
        return robot.hands.landmarks
    return None


def write_robot(folder: Path, kinematics: Kinematics) -> None:
    (folder / ROBOT_PRESET).write_text(kinematics.robot.text, encoding="utf-8")
    (folder / ROBOT_URDF).write_bytes(ElementTree.tostring(kinematics.urdf))


def read_robot(store: Store, prefix: str) -> RobotSettings:
    """The settings that name the files which `write_robot` left under `prefix`, or the defaults if it left none."""
    if prefix + ROBOT_PRESET not in store.names:
        return RobotSettings()
    preset = store.path(prefix + ROBOT_PRESET)
    urdf = store.path(prefix + ROBOT_URDF)
    return RobotSettings(preset=str(preset), urdf=[urdf])
