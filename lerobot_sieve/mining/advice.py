"""What to try for the queries that have no match. Each piece of advice answers the cut that took their last one."""

from dataclasses import replace
from math import ceil, floor, log10

import numpy as np

from lerobot_sieve.mining.fates import NO_FINALIST, Fate
from lerobot_sieve.mining.findings import Findings
from lerobot_sieve.mining.matches import Matches, hundredths
from lerobot_sieve.mining.stages.chance import LOWEST_CUT
from lerobot_sieve.mining.stages.distances import RESPECTS


def advice_for(findings: Findings) -> list[str]:
    """A short paragraph for each cause of unmatched queries, the most common first."""
    advisers = {
        NO_FINALIST: _for_no_finalist,
        Fate.UNLIKE_MOTION: _for_unlike_motion,
        Fate.UNREADABLE_VIDEO: _for_unreadable_video,
        Fate.UNLIKE_FLOW: _for_unlike_flow,
        Fate.OVER_KEEP: _for_over_keep,
    }
    causes, counts = np.unique(findings.query_fates[~findings.is_matched], return_counts=True)
    paragraphs = []
    for at in np.argsort(-counts, kind="stable"):
        share = f"{counts[at]:,} of {len(findings.robot.queries):,} queries"
        paragraphs.append(f"For {share}, {advisers[causes[at]](findings)}")
    return paragraphs


def _for_no_finalist(_: Findings) -> str:
    return (
        "the pool has no window that shows the same hands moving. A left hand is matched only with left hands. "
        "Index human data in which those hands work."
    )


def _for_unlike_motion(findings: Findings) -> str:
    best = _best_lost(findings, Fate.UNLIKE_MOTION)
    respect = RESPECTS[np.bincount(best.largest_errors).argmax()]
    best_score = hundredths(best.quality).max() / 100
    sentences = [
        f"no clip that was found moves enough like the robot. The best scores {best_score:.2f}, "
        f"and the largest difference is most often in {respect}.",
        "Index more human data of these tasks, or train them on the robot's episodes alone.",
    ]
    if len(findings.pool.positions) > findings.settings.candidates:
        sentences.append(f"Raise --candidates from {findings.settings.candidates} to compare more of the pool.")
    if findings.settings.min_quality is None:
        sentences.append(f"Unrelated motion scores up to {findings.min_quality:g} in this pool, so that is the cut.")
    else:
        sentences.append(_about_a_lower_cut(best, findings.was_reranked))
    return " ".join(sentences)


def _about_a_lower_cut(best: Matches, was_reranked: bool) -> str:
    """The cut that half of these would pass, unless that is too low to mean anything."""
    median_score = floor(np.median(hundredths(best.quality))) / 100
    cut = max(median_score, LOWEST_CUT)
    passing = int((best.quality >= cut).sum())
    if not passing:
        return "A lower --min_quality would admit only clips that match little better than a resting hand."
    sentence = f"If the rejected clips look right in the report, --min_quality={cut:g} admits one for {passing:,}"
    if was_reranked:
        return f"{sentence} of these queries, before optical flow is checked."
    return f"{sentence} of these queries."


def _for_unreadable_video(_: Findings) -> str:
    return (
        "the clips that move like the robot have videos that cannot be read. "
        "Repair those, or pass --human_root=FOLDER with a sound copy."
    )


def _for_unlike_flow(_: Findings) -> str:
    return (
        "some clips move like the robot, but the motion in their videos disagrees with the robot's. "
        "Check that --camera names the robot's head camera. If it has none, leave out --rerank."
    )


def _for_over_keep(findings: Findings) -> str:
    finalists = findings.finalists
    good = finalists[finalists.fates >= Fate.OVER_KEEP]
    uncapped = replace(good, fates=np.full_like(good.fates, Fate.KEPT))
    # `keep` takes every query's best window first, so room for those is enough.
    needed_windows = len(np.unique(uncapped.best_of_each_query(1).starts))
    # Half a window more, so that rounding the budget down cannot lose one.
    enough = min(_rounded_up((needed_windows + 0.5) / findings.pool.window_count), 1)
    return (
        f"the pool has good matches, but --keep={findings.settings.window_share:g} had no room for them. "
        f"--keep={enough:g} has room for the best of each."
    )


def _best_lost(findings: Findings, cause: Fate) -> Matches:
    """The best finalist of each query that has no match for this cause."""
    finalists = findings.finalists
    return finalists[findings.query_fates[finalists.queries] == cause].best_of_each_query(1)


def _rounded_up(share: float) -> float:
    """To two significant digits."""
    unit = 10 ** (floor(log10(share)) - 1)
    return ceil(share / unit) * unit
