"""What `mine` leaves for `mix` beside its tables: the robot's geometry, and the way back to the human data."""

from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from lerobot_sieve.dataset.reading.opening import HubId, Source
from lerobot_sieve.dataset.stores.folder import Store
from lerobot_sieve.hands.corpora import open_corpus
from lerobot_sieve.hands.kinematics import Kinematics
from lerobot_sieve.hands.recordings import Corpus
from lerobot_sieve.hands.settings import RobotSettings
from lerobot_sieve.mining.pool.files import read_location
from lerobot_sieve.support.errors import SieveError

ROBOT_PRESET, ROBOT_URDF = "robot.toml", "robot.urdf"


def write_robot(folder: Path, kinematics: Kinematics) -> None:
    (folder / ROBOT_PRESET).write_text(kinematics.robot.text, encoding="utf-8")
    (folder / ROBOT_URDF).write_bytes(ElementTree.tostring(kinematics.urdf))


def read_robot(store: Store, prefix: str) -> RobotSettings:
    if prefix + ROBOT_PRESET not in store.names:
        return RobotSettings()
    return RobotSettings(preset=str(store.path(prefix + ROBOT_PRESET)), urdf=[store.path(prefix + ROBOT_URDF)])


def human_corpus(
    given: Source | None, folder: Path | None, source: dict[str, Any], camera: str | None, is_needed: bool = True
) -> Corpus | None:
    """The user's own copy if one is given, or else the one that was indexed."""
    if given is not None:
        return open_corpus(given, camera=camera)
    if source.get("repo_id"):
        return open_corpus(HubId(source["repo_id"]), source["commit"], camera)
    location = read_location(folder) if folder else None
    if location is not None and location.is_dir():
        return open_corpus(location, camera=camera)
    if is_needed:
        where = f" is no longer at {location}" if location else " is needed"
        raise SieveError(f"The human data, {source['name']},{where}. Pass --human_root=FOLDER with your copy of it.")
    return None
