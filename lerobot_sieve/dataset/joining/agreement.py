"""Refuse sources that cannot be joined, with one table of all the ways in which they differ."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from lerobot_sieve.dataset.features import Feature, camera_keys, motion_columns
from lerobot_sieve.dataset.joining.columns import shared_column, shared_keys, value_names
from lerobot_sieve.dataset.joining.parts import Part
from lerobot_sieve.support.errors import SieveError, abridged
from lerobot_sieve.support.text import one_line, text_table

# lerobot has called one arm all of these, with and without "follower".
SO_ARM = re.compile(r"so(100|101)?$")
DEPTH_PACKING = ("video.depth_min", "video.depth_max", "video.shift", "video.use_log", "depth_unit")
SHOWN_NAMES = 3  # A matter of looks.
LEAVE_OUT = "Select from each group on its own, or convert the others first."


@dataclass(frozen=True, kw_only=True)
class Difference:
    heading: str
    cells: Mapping[str, str]  # By the name of the source. One that is absent says nothing.
    remedy: str = LEAVE_OUT


def differences(parts: list[Part]) -> list[Difference]:
    """All but those of units. The rows of the parts have been inspected."""
    return [*_of_robots(parts), *_of_rates(parts), *_of_cameras(parts), *of_pictures(parts), *_of_joints(parts)]


def refuse(found: list[Difference], parts: list[Part]) -> None:
    """Sources that agree in all these respects share a row."""
    if not found:
        return
    sources_with = defaultdict(list)
    for part in parts:
        sources_with[tuple(one_line(one.cells.get(part.name, "?")) for one in found)].append(part.name)
    rows = [[abridged(names), *cells] for cells, names in sources_with.items()]
    table = text_table([["sources", *(one.heading for one in found)], *rows])
    remedies = " ".join(dict.fromkeys(one.remedy for one in found))
    raise SieveError(f"These sources cannot be joined. Those in one row agree.\n{table}\n{remedies}")


def is_one_robot(*robot_types: str | None) -> bool:
    """A source that names no robot may be of any."""
    return len({_plain_robot(robot_type) for robot_type in robot_types} - {""}) <= 1


def of_pictures(parts: list[Part]) -> Iterator[Difference]:
    shared = shared_keys(parts)
    for camera in camera_keys(parts[0].features):
        if camera in shared:
            cells = {part.name: _picture(part.dataset.features[part.own_key(camera)]) for part in parts}
            if len(set(cells.values())) > 1:
                yield Difference(heading=camera, cells=cells)


def _plain_robot(robot_type: str | None) -> str:
    letters = re.sub(r"[\W_]|follower|unknown", "", str(robot_type or "").lower())
    return SO_ARM.sub("so", letters)


def _of_robots(parts: list[Part]) -> Iterator[Difference]:
    if not is_one_robot(*(part.dataset.robot_type for part in parts)):
        cells = {part.name: str(part.dataset.robot_type) for part in parts if part.dataset.robot_type}
        yield Difference(heading="robot", cells=cells)


def _of_rates(parts: list[Part]) -> Iterator[Difference]:
    cells = {part.name: f"{part.dataset.fps:g}" for part in parts}
    if len(set(cells.values())) > 1:
        yield Difference(heading="fps", cells=cells)


def _of_cameras(parts: list[Part]) -> Iterator[Difference]:
    """One camera that some lack is only left out. But nobody means to lose all of them."""
    cameras = {part.name: camera_keys(part.features) for part in parts}
    filmed = [set(keys) for keys in cameras.values() if keys]
    if filmed and not (len(filmed) == len(parts) and set.intersection(*filmed)):
        cells = {name: abridged(keys, SHOWN_NAMES) or "none" for name, keys in cameras.items()}
        remedy = """If one camera has two keys, pass --rename_map='{"OLD_KEY": "NEW_KEY"}'."""
        yield Difference(heading="cameras", cells=cells, remedy=remedy if len(filmed) == len(parts) else LEAVE_OUT)


def _picture(camera: Feature) -> str:
    sides = camera.shape[1:] if camera.shape[0] == camera.channel_count else camera.shape[:2]
    words = ["x".join(map(str, reversed(sides))), camera.dtype]
    if camera.is_depth_map:
        words += ["of depth", *(f"{key}={camera.info[key]}" for key in DEPTH_PACKING if key in camera.info)]
    elif camera.channel_count == 1:
        words.append("in grey")
    return " ".join(words)


def _of_joints(parts: list[Part]) -> Iterator[Difference]:
    """A state or an action that only some have is left out, unless none would remain."""
    shared = shared_keys(parts)
    columns = {part.name: motion_columns(part.features, part.dataset.modality) for part in parts}
    for kind in ("states", "actions"):
        keys = {name: getattr(found, kind) for name, found in columns.items()}
        wanted = dict.fromkeys(key for of_source in keys.values() for key in of_source)
        if wanted and not wanted.keys() & shared:
            cells = {name: abridged(of_source, SHOWN_NAMES) or "none" for name, of_source in keys.items()}
            yield Difference(heading=kind, cells=cells)
        for key in wanted:
            if key in shared and shared_column(key, parts) is None:
                yield Difference(heading=key, cells=_values_of(key, parts))


def _values_of(key: str, parts: list[Part]) -> dict[str, str]:
    """How many each source has, and the names that set it apart."""
    names_of = value_names(key, parts)
    common = set.intersection(*map(set, names_of.values())) if names_of else set()
    cells = {}
    for part in parts:
        names = names_of.get(part.name, [])
        telling = [name for name in names if name not in common] or names
        cells[part.name] = f"{part.features[key].width} values: {abridged(telling, SHOWN_NAMES) or 'unnamed'}"
    return cells
