"""Every setting, with its default and its help. The command line is generated from these."""

from collections.abc import Mapping
from dataclasses import Field, dataclass, field, fields, is_dataclass
from pathlib import Path
from typing import Any, ClassVar, Self, TypeVar

from lerobot_sieve.conversion import converted, required_type
from lerobot_sieve.errors import SieveError, unknown_name

T = TypeVar("T")
VJEPA = "facebook/vjepa2-vitl-fpc64-256"
FORMATS = ("v3.0", "v2.1")
MIX_DEFAULTS: dict[str, Any] = {"human_share": 0.5, "chunk_size": 30, "layout": "shared"}


def setting(default: T, help: str, choices: tuple[str, ...] = (), within: tuple[float, float] | None = None) -> T:
    return field(default=default, metadata={"help": help, "choices": choices, "within": within})


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Converts each value to its field's type and checks it, or raises SieveError."""

    flag_prefix: ClassVar[str] = "--"

    def __new__(cls, *values: object, **keywords: object) -> Self:
        """Sees the arguments before the generated `__init__` can answer them with a TypeError."""
        names = [spec.name for spec in fields(cls)]
        if values:
            raise SieveError(f"{cls.__name__} takes only keywords: {', '.join(names)}.")
        for keyword in keywords:
            if keyword not in names:
                raise _unknown_keyword(cls, keyword)
        return super().__new__(cls)

    def __post_init__(self) -> None:
        for spec in fields(self):
            flag = self.flag_prefix + spec.name
            value = getattr(self, spec.name)
            if is_dataclass(spec.type):
                value = _as_group(value, spec)
            else:
                value = converted(value, spec.type, flag)
                _check_allowed(value, spec, flag)
            object.__setattr__(self, spec.name, value)

    def part(self, kind: type[T]) -> T:
        """Just the settings of one of its base classes."""
        return kind(**self.values_of(kind))

    def values_of(self, kind: type[Any]) -> dict[str, Any]:
        return {spec.name: getattr(self, spec.name) for spec in fields(kind)}


def _unknown_keyword(kind: type[Settings], keyword: str) -> SieveError:
    inner_name = keyword.rpartition(".")[2]
    for spec in fields(kind):
        if is_dataclass(spec.type) and inner_name in (inner.name for inner in fields(spec.type)):
            group = required_type(spec.type).__name__
            return SieveError(f"Unknown keyword {keyword!r}. Did you mean {spec.name}={group}({inner_name}=...)?")
    return unknown_name("keyword", keyword, (spec.name for spec in fields(kind)))


def _as_group(value: object, spec: Field) -> object:
    """Nested settings may also come as a dict of their keywords, or as None for their defaults."""
    kind = required_type(spec.type)
    if isinstance(value, kind):
        return value
    if value is None:
        return kind()
    if isinstance(value, Mapping):
        return kind(**{str(name): entry for name, entry in value.items()})
    keywords = ", ".join(f"{inner.name}=..." for inner in fields(kind))
    raise SieveError(f"{spec.name} takes {kind.__name__}({keywords}) or a dict of the same, not {value!r}.")


def _check_allowed(value: Any, spec: Field, flag: str) -> None:
    if value is None:
        return
    choices = spec.metadata.get("choices")
    if choices and value not in choices:
        raise unknown_name(flag, value, choices)
    if within := spec.metadata.get("within"):
        lowest, highest = within
        if not lowest <= value <= highest:
            raise SieveError(f"{flag} is {value}. Give a value from {lowest:g} to {highest:g}.")


@dataclass(frozen=True, kw_only=True)
class Running(Settings):
    """Where the work happens. None of these changes the result."""

    device: str | None = setting(None, "Device for models: cpu, cuda, cuda:1, mps. Unset, the fastest present.")
    cache_dir: Path | None = setting(None, "Folder for cached features. Unset, $HF_HOME/lerobot-sieve.")
    engine: str = setting("local", "ray spreads the heavy work over every GPU or node.", ("local", "ray"))


@dataclass(frozen=True, kw_only=True)
class Budget(Settings):
    keep: float | None = setting(None, "Fraction of the episodes to keep. With no budget given, 0.5.", within=(0, 1))
    keep_episodes: int | None = setting(None, "Number of episodes to keep.", within=(0, 1e18))
    keep_frames: float | None = setting(None, "Fraction of the frames to keep.", within=(0, 1))

    def __post_init__(self) -> None:
        super().__post_init__()
        given = {name: value for name, value in self.values_of(Budget).items() if value is not None}
        if len(given) > 1:
            raise SieveError(f"Give one budget, not --{' and --'.join(given)}.")
        if 0 in given.values():
            raise SieveError(f"--{next(iter(given))}=0 would keep nothing. Give a budget above zero.")


@dataclass(frozen=True, kw_only=True)
class EncoderSettings(Settings):
    flag_prefix = "--encoder."

    model: str = setting(VJEPA, "Hub id or folder of a V-JEPA 2 model.")
    image_size: int = setting(256, "Side of the model's input. Smaller video is never enlarged.", within=(16, 1024))


@dataclass(frozen=True, kw_only=True)
class PaperSettings(Settings):
    """The paper's ablations, for --method=paper."""

    flag_prefix = "--paper."

    primitives: bool = setting(True, "Count exposure to primitives.")
    transitions: bool = setting(True, "Count exposure to transitions.")
    weights: str = setting(
        "patterns", "Divide weights by the number of patterns, or by their mean.", ("patterns", "mean")
    )
    pick: str = setting("typical", "Which episodes of a bucket come first.", ("typical", "random", "least_typical"))


@dataclass(frozen=True, kw_only=True)
class SelectSettings(Running, Budget):
    method: str = setting("sieve", "How to rank the episodes.", ("sieve", "paper", "random", "shortest"))
    seed: int = setting(0, "Seed of every random choice.", within=(0, 2**32 - 1))
    episodes: list[int] | None = setting(None, "Choose only among these episodes. Unset, all.")
    exclude_episodes: list[int] | None = setting(None, "Never keep these episodes.")
    include_episodes: list[int] | None = setting(None, "Always keep these episodes. They count toward the budget.")
    camera: str | None = setting(None, "Camera to describe segments by, or none. Unset, one that overlooks the scene.")
    gripper: list[str] | None = setting(
        None, "One entry a hand: a name, a column, COLUMN:6 or COLUMN:7-12; or none. Unset, found from the data."
    )
    skip_broken: bool = setting(False, "Go on without episodes whose files are broken.")
    encoder: EncoderSettings = field(default_factory=EncoderSettings)
    paper: PaperSettings = field(default_factory=PaperSettings)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.paper != PaperSettings() and self.method != "paper":
            raise SieveError("The --paper.* settings apply only with --method=paper.")


@dataclass(frozen=True, kw_only=True)
class IndexSettings(Running):
    licence: str | None = setting(None, "Licence of the human data. Unset, its card's; cc-by-nc-nd-4.0 for EgoDex.")
    camera: str | None = setting(None, "The first-person camera of a LeRobot dataset. Unset, found by name.")


@dataclass(frozen=True, kw_only=True)
class RobotSettings(Settings):
    flag_prefix = "--robot."

    preset: str | None = setting(None, "Name of a robot preset, or a preset file. Unset, chosen from robot_type.")
    urdf: list[Path] | None = setting(None, "The robot's URDF, or its body's and its hands'. No meshes are needed.")


@dataclass(frozen=True, kw_only=True)
class MineSettings(Running):
    keep: float = setting(0.05, "At most this fraction of the pool's windows.", within=(1e-12, 1))
    min_quality: float = setting(0.5, "Drop matches of lower quality. 0 drops none.", within=(0, 1))
    rerank: bool = setting(True, "Check the finalists by optical flow.")
    stride: int = setting(15, "Steps, at 30 a second, from one robot query to the next.", within=(1, 1e6))
    candidates: int = setting(100, "Human episodes recalled for each query.", within=(1, 2000))
    matches: int = setting(10, "Matches kept for each query, each from another episode.", within=(1, 2000))
    camera: str | None = setting(None, "The robot's head camera. Unset, found by name.")
    human_root: Path | None = setting(None, "Your copy of the human data. Unset, where it was when indexed.")
    skip_broken: bool = setting(False, "Go on without robot episodes whose files are broken.")
    robot: RobotSettings = field(default_factory=RobotSettings)


@dataclass(frozen=True, kw_only=True)
class MixSettings(Settings):
    """The first three, left unset, follow a published manifest if that is what is mixed."""

    human_share: float | None = setting(
        None, "Share of the draws that go to human frames. Unset, 0.5.", within=(0, 0.999)
    )
    chunk_size: int | None = setting(
        None, "Each human clip holds an action chunk this long. Unset, 30.", within=(1, 1000)
    )
    layout: str | None = setting(None, "joined appends the robot's own values. Unset, shared.", ("shared", "joined"))
    human_root: Path | None = setting(None, "Your copy of the human data. Unset, where it was when indexed.")
    skip_broken: bool = setting(False, "Go on without robot episodes whose files are broken.")


@dataclass(frozen=True, kw_only=True)
class PushSettings(Settings):
    new_repo_id: str | None = setting(None, "Hub repo to publish to.")
    new_revision: str | None = setting(None, "Publish as this branch, and leave main and the version tag alone.")
    private: bool | None = setting(None, "Of a new repo. Unset, it is private unless its sources are public.")
    overwrite: bool = setting(False, "Replace what the repo or branch holds.")
    dry_run: bool = setting(False, "Check offline and list what would be sent.")


@dataclass(frozen=True, kw_only=True)
class VerifySettings(Settings):
    sample: bool = setting(False, "Decode only a sample of the frames. Quicker, but damage elsewhere goes unseen.")
