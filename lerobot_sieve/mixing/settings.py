"""The settings of `mix`."""

from dataclasses import dataclass
from pathlib import Path
from typing import TypedDict

from lerobot_sieve.support.settings import Settings, setting


class MixValues(TypedDict):
    """The three settings that shape a mix, once none is unset."""

    human_share: float
    chunk_size: int
    layout: str


# The SiMDex paper draws robots and humans 1:1, and its windows have 30 steps.
MIX_DEFAULTS = MixValues(human_share=0.5, chunk_size=30, layout="shared")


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
    cache_dir: Path | None = setting(None, "Folder for what is learnt of video files. Unset, $HF_HOME/lerobot-sieve.")

    def values_or(self, fallbacks: MixValues) -> MixValues:
        """The first three, with a fallback for each that is unset."""
        values = MixValues(
            human_share=fallbacks["human_share"], chunk_size=fallbacks["chunk_size"], layout=fallbacks["layout"]
        )
        if self.human_share is not None:
            values["human_share"] = self.human_share
        if self.chunk_size is not None:
            values["chunk_size"] = self.chunk_size
        if self.layout is not None:
            values["layout"] = self.layout
        return values
