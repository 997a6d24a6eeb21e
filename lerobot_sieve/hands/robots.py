"""Robot presets: small TOML files that say which values are which joints, and which links are the fingers."""

import re
import tomllib
from dataclasses import dataclass
from pathlib import Path

from lerobot_sieve.hands.recordings import FINGERS, SIDES
from lerobot_sieve.support.errors import SieveError, unknown_name
from lerobot_sieve.support.json_types import JsonObject

PRESETS = Path(__file__).with_name("presets")
Vector = tuple[float, float, float]


@dataclass(frozen=True)
class Joint:
    """angle = offset + scale * value. A joint with no name is a value that moves no hand."""

    name: str = ""
    scale: float = 1.0
    offset: float = 0.0
    recorded_as: str = ""  # The value's name in the dataset, where that cannot be told from the joint's.


@dataclass(frozen=True)
class Point:
    """A place on a link, in metres from the link's origin."""

    link: str
    xyz: Vector = (0.0, 0.0, 0.0)


@dataclass(frozen=True)
class Mount:
    """Where a hand that has a URDF of its own sits on the body."""

    link: str  # The hand's root.
    on: str  # The body's link.
    xyz: Vector = (0.0, 0.0, 0.0)
    rpy: Vector = (0.0, 0.0, 0.0)


@dataclass(frozen=True)
class RobotHand:
    base: Point
    knuckles: list[Point]  # Of the index finger, and of the outermost.
    tips: dict[str, Point]  # By finger.
    mount: Mount | None


@dataclass(frozen=True)
class Robot:
    """One preset."""

    name: str
    robot_types: str  # A regular expression.
    column: str  # Where the joints are recorded.
    joints: list[Joint]  # In the order of a column whose values have no names.
    chest: Point  # Between the shoulders, on a link with x forward and z up.
    hands: dict[str, RobotHand]  # By side.
    text: str  # The file itself, of which a manifest keeps a copy.


def load_robot(preset: str) -> Robot:
    """`preset` is the name of one of ours, or a path."""
    is_name = re.fullmatch(r"\w+", preset)
    path = PRESETS / f"{preset}.toml" if is_name else Path(preset).expanduser()
    if not path.is_file():
        raise unknown_name("--robot.preset", preset, _preset_names())
    try:
        return parse_robot(path.stem, path.read_text(encoding="utf-8-sig"))
    except KeyError as error:
        raise _malformed(path, f"it lacks {error}") from error
    except (TypeError, ValueError) as error:
        raise _malformed(path, str(error)) from error


def robot_for(robot_type: str | None, width: int) -> Robot | None:
    """The preset that both the type and the number of values fit, if there is just one."""
    fitting = []
    for robot in map(load_robot, _preset_names()):
        if re.search(robot.robot_types, str(robot_type), re.IGNORECASE) and len(robot.joints) == width:
            fitting.append(robot)
    return fitting[0] if len(fitting) == 1 else None


def _preset_names() -> list[str]:
    return sorted(file.stem for file in PRESETS.glob("*.toml"))


def _malformed(path: Path, problem: str) -> SieveError:
    return SieveError(f"--robot.preset: {path} is malformed: {problem}. Copy one from {PRESETS}.")


def parse_robot(name: str, text: str) -> Robot:
    entries = tomllib.loads(text)
    joints = [_parse_joint(entry) for entry in entries["joints"]]
    hands = {side: _parse_hand(entries[side]) for side in SIDES if side in entries}
    if not hands:
        raise KeyError("left or right")
    return Robot(
        name=name,
        robot_types=entries.get("robot_types", ""),
        column=entries.get("column", "observation.state"),
        joints=joints,
        chest=_parse_point(entries["chest"]),
        hands=hands,
        text=text,
    )


def _parse_joint(entry: str | JsonObject) -> Joint:
    if isinstance(entry, str):
        return Joint(name=entry)
    return Joint(**entry)


def _parse_point(entry: str | JsonObject) -> Point:
    if isinstance(entry, str):
        return Point(link=entry)
    return Point(**entry)


def _parse_hand(entry: JsonObject) -> RobotHand:
    tips = {finger: _parse_point(point) for finger, point in entry["tips"].items()}
    has_usable_tips = {"thumb", "index"} <= tips.keys() <= set(FINGERS)
    if not has_usable_tips or len(entry["knuckles"]) != 2:
        raise ValueError(f"a hand needs two knuckles, and tips among {', '.join(FINGERS)} that include the first two")
    mount = Mount(**entry["mount"]) if "mount" in entry else None
    return RobotHand(
        base=_parse_point(entry["base"]),
        knuckles=[_parse_point(point) for point in entry["knuckles"]],
        tips=tips,
        mount=mount,
    )
