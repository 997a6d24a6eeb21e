"""The settings of `select`."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from lerobot_sieve.encoders.settings import EncoderSettings
from lerobot_sieve.support.conversion import AUTO, Auto, Names, NumberOrName, in_order
from lerobot_sieve.support.errors import SieveError
from lerobot_sieve.support.settings import Running, Settings, setting


@dataclass(frozen=True, kw_only=True)
class Budget(Settings):
    """How much to keep. At most one of these is set."""

    keep: float | Auto | None = setting(
        None, "Fraction of the episodes to keep, or auto to drop only faults and copies. Unset, auto.", within=(0, 1)
    )
    keep_episodes: int | None = setting(None, "Number of episodes to keep.", within=(0, 1e18))
    keep_frames: float | None = setting(None, "Fraction of the frames to keep.", within=(0, 1))

    def __post_init__(self) -> None:
        super().__post_init__()
        given = {name: value for name, value in self.values_of(Budget).items() if value is not None}
        if len(given) > 1:
            raise SieveError(f"Give one budget, not --{' and --'.join(given)}.")
        for name, value in given.items():
            if value == 0:
                raise SieveError(f"--{name}=0 would keep nothing. Give a budget above zero.")


@dataclass(frozen=True, kw_only=True)
class PaperSettings(Settings):
    """The paper's ablations, for --method=paper.

    Args:
        primitives: Count exposure to primitives.
        transitions: Count exposure to transitions.
        weights: Divide the weights by the number of "patterns", as the paper does, or by their "mean".
        pick: Which episodes of a pattern come first: "typical", "random" or "least_typical".
    """

    flag_prefix = "--paper."

    primitives: bool = setting(True, "Count exposure to primitives.")
    transitions: bool = setting(True, "Count exposure to transitions.")
    weights: str = setting(
        "patterns", "Divide weights by the number of patterns, or by their mean.", ("patterns", "mean")
    )
    pick: str = setting("typical", "Which episodes of a bucket come first.", ("typical", "random", "least_typical"))


@dataclass(frozen=True, kw_only=True)
class SelectSettings(Running, Budget):
    """Each field is a flag of `lerobot-sieve select`, and a keyword of `lerobot_sieve.select`."""

    method: str = setting("sieve", "How to rank the episodes.", ("sieve", "paper", "random", "shortest"))
    trim: bool | None = setting(None, "Take the waiting off the ends of episodes. Unset, only with --method=sieve.")
    seed: int = setting(0, "Seed of every random choice.", within=(0, 2**32 - 1))
    episodes: Sequence[NumberOrName] | None = setting(
        None, "Choose only among these, such as [3,10-19] or [monday:3,tuesday]. Unset, all."
    )
    exclude_episodes: Sequence[NumberOrName] | None = setting(
        None, "Never keep these. The next best take their places."
    )
    include_episodes: Sequence[NumberOrName] | None = setting(None, "Always keep these. They count toward the budget.")
    rename_map: Names | None = setting(None, 'New keys for cameras or columns, as {"OLD_KEY": "NEW_KEY"}.')
    same_units: bool = setting(False, "Take the sources to have the same units, even if their values suggest not.")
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
        if self.keep == AUTO and not self.screens:
            raise SieveError(f"--method={self.method} finds no faults, so --keep=auto needs --method=sieve.")

    @property
    def screens(self) -> bool:
        """Whether faults and copies are looked for."""
        return self.method == "sieve"

    @property
    def is_auto(self) -> bool:
        """A method that finds no faults keeps half if it is given no budget."""
        has_budget = self.keep_episodes is not None or self.keep_frames is not None or self.keep not in (None, AUTO)
        return self.screens and not has_budget

    @property
    def trims(self) -> bool:
        return self.method == "sieve" if self.trim is None else self.trim

    @property
    def model(self) -> str:
        """What describes segments that have a camera."""
        return self.encoder.model_for(self.method)

    @property
    def episodes_with_pins(self) -> list[NumberOrName] | None:
        """The entries that choose among the same episodes without the pins, since a pin brings its episode in."""
        if self.episodes is None:
            return None
        return in_order({*self.episodes, *(self.include_episodes or ())})
