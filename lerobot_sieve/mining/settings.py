"""The settings of `index` and `mine`."""

from dataclasses import dataclass, field
from pathlib import Path

from lerobot_sieve.hands.settings import RobotSettings
from lerobot_sieve.support.settings import Running, setting

USUAL_KEEP = 0.05  # The SiMDex paper mined 4.7% of its pool.


@dataclass(frozen=True, kw_only=True)
class IndexSettings(Running):
    licence: str | None = setting(None, "Licence of the human data. Unset, its card's; cc-by-nc-nd-4.0 for EgoDex.")
    camera: str | None = setting(None, "The first-person camera of a LeRobot dataset. Unset, found by name.")


@dataclass(frozen=True, kw_only=True)
class MineSettings(Running):
    method: str = setting(
        "sieve",
        "paper is SiMDex as published: no cuts, and equal weights. random takes as many windows as that, at random.",
        ("sieve", "paper", "random"),
    )
    keep: float | None = setting(
        None, "At most this fraction of the pool's windows. Unset, 0.05 for sieve and else 1.", within=(1e-12, 1)
    )
    min_quality: float | None = setting(
        None, "Drop matches of lower quality. Unset, what chance reaches in this pool for sieve, else 0.", within=(0, 1)
    )
    rerank: bool = setting(False, "Check the finalists by optical flow.")
    seed: int = setting(0, "Seed of --method=random.", within=(0, 2**63))
    stride: int = setting(15, "Steps, at 30 a second, from one query to the next.", within=(1, 1e6))
    candidates: int = setting(100, "Human episodes recalled for each query.", within=(1, 2000))
    matches: int = setting(10, "Matches kept for each query, each from another episode.", within=(1, 2000))
    camera: str | None = setting(None, "The robot's head camera. Unset, found by name.")
    human_root: Path | None = setting(None, "Your copy of the human data. Unset, where it was when indexed.")
    skip_broken: bool = setting(False, "Go on without robot episodes whose files are broken.")
    robot: RobotSettings = field(default_factory=RobotSettings)

    @property
    def is_published(self) -> bool:
        """Whether the method is the paper's, or its baseline."""
        return self.method != "sieve"

    @property
    def window_share(self) -> float:
        """`keep`, or the method's own."""
        if self.keep is not None:
            return self.keep
        return 1.0 if self.is_published else USUAL_KEEP
