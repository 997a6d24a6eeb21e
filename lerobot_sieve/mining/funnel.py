"""How many matches each stage removed, and why. The terminal, the recipe and the page all give these counts."""

from dataclasses import dataclass

from lerobot_sieve.mining.fates import Fate
from lerobot_sieve.mining.findings import Findings

RECALLED = "recalled"
RANKED = "ranked"
# What is left after each cut. Recipes store these names.
CUT_NAMES = {
    Fate.UNLIKE_MOTION: "alike in motion",
    Fate.UNREADABLE_VIDEO: "with readable video",
    Fate.UNLIKE_FLOW: "alike in flow",
    Fate.OVER_MATCHES: "within --matches",
    Fate.OVER_KEEP: "within --keep",
}


@dataclass(frozen=True, kw_only=True)
class Stage:
    """The counts are of pairs of a query and a human episode."""

    name: str
    left: int
    removed: int
    why: str  # Why those were removed.


def stages_of(findings: Findings) -> list[Stage]:
    """Those that ran, in order. Each starts with what the last one left."""
    left = len(findings.finalists)
    stages = [
        Stage(name=RECALLED, left=findings.recalled_count, removed=0, why=""),
        Stage(name=RANKED, left=left, removed=findings.recalled_count - left, why=_why_outranked(findings)),
    ]
    for fate, why in cut_reasons(findings).items():
        removed = int((findings.finalists.fates == fate).sum())
        left -= removed
        stages.append(Stage(name=CUT_NAMES[fate], left=left, removed=removed, why=why))
    return stages


def stage_counts(findings: Findings) -> dict[str, int]:
    """The number of queries, and then of the matches that each stage left."""
    counts = {"queries": len(findings.robot.queries)}
    for stage in stages_of(findings):
        counts[stage.name] = stage.left
    return counts


def cut_reasons(findings: Findings) -> dict[Fate, str]:
    """For each cut that ran, in order, why it removes a match."""
    settings = findings.settings
    min_quality = f"--min_quality={findings.min_quality:g}"
    reasons = {Fate.UNLIKE_MOTION: f"the hands' motion scores under {min_quality}"}
    if findings.was_reranked:
        reasons[Fate.UNREADABLE_VIDEO] = "the human video cannot be read"
        reasons[Fate.UNLIKE_FLOW] = f"re-ranked by optical flow to under {min_quality}"
        reasons[Fate.OVER_MATCHES] = f"the query already has --matches={settings.matches} better ones"
    reasons[Fate.OVER_KEEP] = f"no room within --keep={settings.window_share:g}"
    return reasons


def _why_outranked(findings: Findings) -> str:
    return f"ranked too low to be a finalist for --matches={findings.settings.matches}"
