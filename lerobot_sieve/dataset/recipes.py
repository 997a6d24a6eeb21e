"""`recipe.json`: how a subset, pool, manifest or mix was made. It is published, so it holds no local path."""

import json
from dataclasses import asdict, fields
from pathlib import Path
from typing import Literal, NotRequired, TypedDict, overload

from lerobot_sieve import __version__
from lerobot_sieve.support.errors import SieveError
from lerobot_sieve.support.json_types import JsonObject
from lerobot_sieve.support.settings import Settings

# A kind's version rises when an earlier release would misread it. Version 2 of a subset can be trimmed, that of a pool
# can remove episodes, that of a manifest identifies them, and that of a mix says where each joint's value lies.
FORMAT_VERSIONS = {"subset": 2, "pool": 2, "mined": 2, "mix": 2}
DATASET_RECIPE = "meta/sieve/recipe.json"
SELECTION_TABLE = "meta/sieve/selection.parquet"
MANIFEST_FOLDER = "meta/sieve/mined/"
LOCAL_SETTINGS = ("device", "cache_dir", "engine", "human_root")
Kind = Literal["subset", "pool", "mined", "mix"]


class Provenance(TypedDict):
    """What a recipe records of a source."""

    name: str
    repo_id: str | None
    commit: str | None
    is_public: bool
    licence: str | None
    fingerprint: NotRequired[str]  # Of a LeRobot dataset's episode list.
    camera: NotRequired[str | None]  # Of human data: the --camera that it was indexed with.


class Header(TypedDict):
    format_version: int
    kind: Kind
    package_version: str
    settings: JsonObject  # The fields of the command's settings class, less LOCAL_SETTINGS.
    source: Provenance


class DescribedBy(TypedDict, total=False):
    """What a selection's segments were described by."""

    model: str
    revision: str
    encoder: str  # The class of the user's own.
    camera: str
    image_size: int
    embeddings: bool
    motion: bool


class SubsetRecipe(Header):
    sources: NotRequired[list[Provenance]]  # If there are several. `source` then sums them up.
    like: NotRequired[Provenance]  # The target.
    described_by: NotRequired[DescribedBy]
    grippers: NotRequired[list[str]]
    format: NotRequired[str]  # Once it is written.


class PoolRecipe(Header):
    sentence_model: list[str]  # Its name and revision.


class MixChoices(TypedDict):
    """How a manifest was mixed, so that others can rebuild the same mix from it."""

    human_share: float
    chunk_size: int
    layout: str
    format: str
    max_repeats: NotRequired[float]  # Format 1 has no limit.


class MinedRecipe(Header):
    human: Provenance
    sentence_model: list[str]
    stage_counts: dict[str, int]
    mix: NotRequired[MixChoices]  # In the copy that a mix keeps.


class StoredJointOrder(TypedDict):
    positions: dict[str, int]
    width: int


class Calibration(TypedDict):
    """See hands/calibration.py."""

    body: list[list[float]] | None  # (4, 4)
    sizes: list[float]  # Of each hand.


class StoredHands(TypedDict):
    features: JsonObject  # Those of the robot's columns that hold its hands.
    calibration: Calibration


class MixRecipe(Header):
    human: Provenance
    format: str
    shared_widths: dict[str, int]  # Of the action and of the state.
    fingers: list[list[bool]]  # (2, 5)
    joint_order: NotRequired[StoredJointOrder]  # If the robot's hands come from joint angles.
    # Format 1 lacks these.
    stored_hands: NotRequired[StoredHands]  # If they do not.
    own_widths: NotRequired[dict[str, int]]  # Of the robot's own action and state.
    state_columns: NotRequired[list[str]]  # The robot's columns that make its own state.


def sources_in(recipe: SubsetRecipe) -> list[Provenance]:
    return recipe.get("sources", [recipe["source"]])


def recipe_header(kind: Kind, settings: Settings, source: Provenance) -> Header:
    public = {spec.name: getattr(settings, spec.name) for spec in fields(settings) if spec.name not in LOCAL_SETTINGS}
    stored_settings = json.loads(json.dumps(public, default=_plain))
    return Header(
        format_version=FORMAT_VERSIONS[kind],
        kind=kind,
        package_version=__version__,
        settings=stored_settings,
        source=source,
    )


def _plain(setting: Settings | Path) -> object:
    """What JSON has no form of. Only the name of a path is recorded."""
    if isinstance(setting, Path):
        return setting.name
    return asdict(setting)


def write_recipe(path: Path, recipe: Header) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.partial")
    partial.write_text(json.dumps(recipe, indent=2), encoding="utf-8")
    partial.replace(path)


@overload
def read_recipe(path: Path, kinds: tuple[Literal["pool"]], remedy: str) -> PoolRecipe: ...
@overload
def read_recipe(path: Path, kinds: tuple[Literal["mined"]], remedy: str) -> MinedRecipe: ...
@overload
def read_recipe(path: Path, kinds: tuple[Literal["mix"]], remedy: str) -> MixRecipe: ...
@overload
def read_recipe(
    path: Path, kinds: tuple[Literal["subset"], Literal["mix"]], remedy: str
) -> SubsetRecipe | MixRecipe: ...
def read_recipe(path: Path, kinds: tuple[Kind, ...], remedy: str) -> Header:
    """`kinds` are those that will do, and `remedy` ends the message if it is of another or cannot be read."""
    try:
        recipe = json.loads(path.read_bytes())
        version = int(recipe["format_version"])
        kind = recipe["kind"]
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise SieveError(f"Cannot read {path}. {remedy}") from error
    if version > FORMAT_VERSIONS.get(str(kind), 1):
        raise SieveError(f"{path} has format version {version}. Upgrade lerobot-sieve to open it.")
    if kind not in kinds:
        raise SieveError(f"{path} describes a {kind}. {remedy}")
    if kind == "subset":
        recipe["settings"] = _with_defaults_of_its_day(recipe.get("settings", {}), version)
    return recipe


def _with_defaults_of_its_day(settings: JsonObject, version: int) -> JsonObject:
    """A subset's recipe now spells out "auto" and whether it trims. Unsaid, they mean half, and whole episodes."""
    if version == 1:
        settings = settings | {"trim": False}
    has_budget = any(settings.get(name) is not None for name in ("keep", "keep_episodes", "keep_frames"))
    return settings if has_budget else settings | {"keep": 0.5}
