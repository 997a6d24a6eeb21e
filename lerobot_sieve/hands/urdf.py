"""Join a robot's URDF files into one tree, and check that it has all that the preset names."""

from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from lerobot_sieve.hands.robots import Mount, Robot
from lerobot_sieve.support.errors import SieveError


def assembled_urdf(robot: Robot, files: list[Path]) -> Element:
    """One tree of bare links and joints, with each separate hand fixed to the body."""
    urdf = Element("robot", name=robot.name)
    for file in files:
        part = _read(file)
        urdf.extend(Element("link", link.attrib) for link in part.findall("link"))  # Less its meshes and masses.
        urdf.extend(part.findall("joint"))
    attached_links = {child.get("link") for child in urdf.findall("joint/child")}
    for hand in robot.hands.values():
        if hand.mount and hand.mount.link not in attached_links:
            urdf.append(_fixed_joint(hand.mount))
    _check_complete(urdf, robot)
    return urdf


def joints_of(urdf: Element) -> dict[str, Element]:
    return {joint.get("name", ""): joint for joint in urdf.findall("joint")}


def _read(file: Path) -> Element:
    try:
        return ElementTree.parse(file).getroot()
    except (OSError, ElementTree.ParseError) as error:
        raise SieveError(f"--robot.urdf: cannot read {file} ({error}).") from error


def _fixed_joint(mount: Mount) -> Element:
    joint = Element("joint", name=f"{mount.link}_mount", type="fixed")
    SubElement(joint, "parent", link=mount.on)
    SubElement(joint, "child", link=mount.link)
    SubElement(joint, "origin", xyz=" ".join(map(str, mount.xyz)), rpy=" ".join(map(str, mount.rpy)))
    return joint


def _check_complete(urdf: Element, robot: Robot) -> None:
    links = [link.get("name") for link in urdf.findall("link")]
    joints = joints_of(urdf)
    joined_links = [end.get("link") for end in urdf.findall("joint/*[@link]")]
    lacking = [link for link in [*links_named_by(robot), *joined_links] if link not in links]
    lacking += [joint.name for joint in robot.joints if joint.name and joint.name not in joints]
    if lacking:
        raise SieveError(
            f"--robot.urdf: the preset {robot.name} needs {lacking[0]}, which no file has. "
            "Pass the body and both hands."
        )
    is_one_tree = len(set(links)) == len(links) == len(joints) + 1
    if not is_one_tree:
        raise SieveError(
            f"--robot.urdf: the files do not make one robot. Pass each that {robot.name} needs once, and no other."
        )


def links_named_by(robot: Robot) -> list[str]:
    points = [robot.chest]
    for hand in robot.hands.values():
        points += [hand.base, *hand.knuckles, *hand.tips.values()]
    return [point.link for point in points]
