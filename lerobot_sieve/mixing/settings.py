"""The settings of `mix`."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypedDict

from lerobot_sieve.support.settings import Settings, setting


class MixValues(TypedDict):
    """The four settings that shape a mix, once none is unset."""

    human_share: float
    chunk_size: int
    layout: str
    max_repeats: float


# The SiMDex paper draws robots and humans 1:1, and its windows have 30 steps. It has as many human frames as robot
# frames, so it needs no limit on repeats. Ours was set by hand.
MIX_DEFAULTS = MixValues(human_share=0.5, chunk_size=30, layout="shared", max_repeats=4.0)
ANY_REPEATS = 1e9


def defaults_for(mined: Mapping[str, Any]) -> MixValues:
    """From a manifest's recipe. One that was published with a mix has that mix's own."""
    if "mix" in mined:
        return values_in(mined["mix"])
    if mined["settings"].get("method", "sieve") == "sieve":
        return MIX_DEFAULTS
    return values_in({**MIX_DEFAULTS, "max_repeats": ANY_REPEATS})


def values_in(stored: Mapping[str, Any]) -> MixValues:
    """From a mix's settings, or a published manifest's. Format 1 had no limit on repeats."""
    return MixValues(
        human_share=stored["human_share"],
        chunk_size=stored["chunk_size"],
        layout=stored["layout"],
        max_repeats=stored.get("max_repeats", ANY_REPEATS),
    )


@dataclass(frozen=True, kw_only=True)
class MixSettings(Settings):
    """The first four, left unset, follow a published manifest if that is what is mixed."""

    human_share: float | None = setting(
        None, "Share of the draws that go to human frames. Unset, 0.5.", within=(0, 0.999)
    )
    chunk_size: int | None = setting(
        None, "Each human clip holds an action chunk this long. Unset, 30.", within=(1, 1000)
    )
    layout: str | None = setting(None, "joined appends the robot's own values. Unset, shared.", ("shared", "joined"))
    max_repeats: float | None = setting(
        None,
        "Draw no human frame more than this many times as often as a robot's. Unset, 4 if mined by the sieve method.",
        within=(1, ANY_REPEATS),
    )
    human_root: Path | None = setting(None, "Your copy of the human data. Unset, where it was when indexed.")
    skip_broken: bool = setting(False, "Go on without robot episodes whose files are broken.")
    cache_dir: Path | None = setting(None, "Folder for what is learnt of video files. Unset, $HF_HOME/lerobot-sieve.")

    def values_or(self, fallbacks: MixValues) -> MixValues:
        """The first four, with a fallback for each that is unset."""
        given = {name: getattr(self, name) for name in fallbacks}
        return values_in({**fallbacks, **{name: value for name, value in given.items() if value is not None}})
