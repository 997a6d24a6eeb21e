"""The settings of `mix`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lerobot_sieve.support.settings import Settings, setting

MIX_DEFAULTS: dict[str, Any] = {"human_share": 0.5, "chunk_size": 30, "layout": "shared"}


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
