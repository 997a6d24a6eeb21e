"""Robot presets: small TOML files that say which values are which joints, and which links are the fingers."""

import re
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lerobot_sieve.hands.recordings import FINGERS, SIDES
from lerobot_sieve.support.errors import SieveError, unknown_name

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
    link: str
    xyz: Vector = (0.0, 0.0, 0.0)


@dataclass(frozen=True)
class Mount:
    """Where a hand that has a URDF of its own sits on the body."""

    link: str
    on: str
    xyz: Vector = (0.0, 0.0, 0.0)
    rpy: Vector = (0.0, 0.0, 0.0)


@dataclass(frozen=True)
class RobotHand:
    base: Point
    knuckles: list[Point]  # Of the index finger, and of the outermost.
    tips: dict[str, Point]
    mount: Mount | None


@dataclass(frozen=True)
class Robot:
    name: str
    robot_types: str  # A regular expression.
    column: str
    joints: list[Joint]  # In the order of a column whose values have no names.
    chest: Point  # Between the shoulders, on a link with x forward and z up.
    hands: dict[str, RobotHand]
    text: str


def load_robot(preset: str) -> Robot:
    path = PRESETS / f"{preset}.toml" if re.fullmatch(r"\w+", preset) else Path(preset).expanduser()
    if not path.is_file():
        raise unknown_name("--robot.preset", preset, sorted(file.stem for file in PRESETS.glob("*.toml")))
    try:
        data = tomllib.loads(text := path.read_text(encoding="utf-8-sig"))
        joints = [Joint(joint) if isinstance(joint, str) else Joint(**joint) for joint in data["joints"]]
        hands = {side: _hand(data[side]) for side in SIDES if side in data}
        if not hands:
            raise KeyError("left or right")
        return Robot(
            path.stem,
            data.get("robot_types", ""),
            data.get("column", "observation.state"),
            joints,
            _point(data["chest"]),
            hands,
            text,
        )
    except (KeyError, TypeError, ValueError) as error:
        problem = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise SieveError(f"--robot.preset: {path} is malformed: {problem}. Copy one from {PRESETS}.") from error


def robot_for(robot_type: str | None, width: int) -> Robot | None:
    """The preset that both the type and the number of values fit, if there is just one."""
    robots = [load_robot(file.stem) for file in sorted(PRESETS.glob("*.toml"))]
    fitting = [r for r in robots if re.search(r.robot_types, str(robot_type), re.IGNORECASE) and len(r.joints) == width]
    return fitting[0] if len(fitting) == 1 else None


def _point(entry: str | dict[str, Any]) -> Point:
    return Point(entry) if isinstance(entry, str) else Point(**entry)


def _hand(entry: dict[str, Any]) -> RobotHand:
    tips = {finger: _point(point) for finger, point in entry["tips"].items()}
    if not {"thumb", "index"} <= tips.keys() <= set(FINGERS) or len(entry["knuckles"]) != 2:
        raise ValueError(f"a hand needs two knuckles, and tips among {', '.join(FINGERS)} that include the first two")
    mount = Mount(**entry["mount"]) if "mount" in entry else None
    return RobotHand(_point(entry["base"]), [_point(point) for point in entry["knuckles"]], tips, mount)
