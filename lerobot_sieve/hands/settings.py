"""Where a robot's geometry comes from."""

from dataclasses import dataclass
from pathlib import Path

from lerobot_sieve.support.settings import Settings, setting


@dataclass(frozen=True, kw_only=True)
class RobotSettings(Settings):
    """How a robot's joint angles become fingertips. Pass it to `mine` as `robot`.

    A dataset that stores tracked hands needs none of this. If either value is given, its joint angles are used instead.

    Args:
        preset: `g1_inspire`, `g1_dex3`, `fourier_gr1`, or the path of a TOML file like theirs. Unset, it is the preset
            that fits the dataset's `robot_type` and the width of its state.
        urdf: The robot's URDF file, or a list of its body's and each separate hand's. No meshes are needed.

    Raises:
        SieveError: A keyword is unknown, or a value is of the wrong kind.
    """

    flag_prefix = "--robot."

    preset: str | None = setting(None, "Name of a robot preset, or a preset file. Unset, chosen from robot_type.")
    urdf: list[Path] | None = setting(None, "The robot's URDF, or its body's and its hands'. No meshes are needed.")
