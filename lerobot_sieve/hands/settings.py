"""Where a robot's geometry comes from."""

from dataclasses import dataclass
from pathlib import Path

from lerobot_sieve.support.settings import Settings, setting


@dataclass(frozen=True, kw_only=True)
class RobotSettings(Settings):
    flag_prefix = "--robot."

    preset: str | None = setting(None, "Name of a robot preset, or a preset file. Unset, chosen from robot_type.")
    urdf: list[Path] | None = setting(None, "The robot's URDF, or its body's and its hands'. No meshes are needed.")
