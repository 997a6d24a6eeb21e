"""The settings of `index` and `mine`."""

from dataclasses import dataclass, field
from pathlib import Path

from lerobot_sieve.hands.settings import RobotSettings
from lerobot_sieve.support.settings import Running, setting


@dataclass(frozen=True, kw_only=True)
class IndexSettings(Running):
    licence: str | None = setting(None, "Licence of the human data. Unset, its card's; cc-by-nc-nd-4.0 for EgoDex.")
    camera: str | None = setting(None, "The first-person camera of a LeRobot dataset. Unset, found by name.")


@dataclass(frozen=True, kw_only=True)
class MineSettings(Running):
    # The SiMDex paper mined 4.7% of its pool. The other numbers have been checked only on generated hands, by
    # benchmarks/mining_precision.py.
    keep: float = setting(0.05, "At most this fraction of the pool's windows.", within=(1e-12, 1))
    min_quality: float = setting(0.5, "Drop matches of lower quality. 0 drops none.", within=(0, 1))
    rerank: bool = setting(True, "Check the finalists by optical flow.")
    stride: int = setting(15, "Steps, at 30 a second, from one query to the next.", within=(1, 1e6))
    candidates: int = setting(100, "Human episodes recalled for each query.", within=(1, 2000))
    matches: int = setting(10, "Matches kept for each query, each from another episode.", within=(1, 2000))
    camera: str | None = setting(None, "The robot's head camera. Unset, found by name.")
    human_root: Path | None = setting(None, "Your copy of the human data. Unset, where it was when indexed.")
    skip_broken: bool = setting(False, "Go on without robot episodes whose files are broken.")
    robot: RobotSettings = field(default_factory=RobotSettings)
