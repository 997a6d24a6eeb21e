"""How far each episode can be trusted, judged against the episodes most like it.

Nothing is absolute: two grasps, a slow pace or a rough motion are faults only where the peers do otherwise. Each check
says by how many spreads an episode is worse than its peers, and together they give

    doubt = the length of the vector of those spreads
    reliability = 2 ^ -(doubt / limit) ^ 4

An episode has a fault if one check is sure of it. Otherwise it is odd if its doubt is past the limit.
"""

from dataclasses import dataclass, replace

import numpy as np

from lerobot_sieve.selection.faults.check import FaultCheck, Finding
from lerobot_sieve.selection.faults.checks.early_stop import EarlyStopCheck
from lerobot_sieve.selection.faults.checks.empty_grasp import EmptyGraspCheck
from lerobot_sieve.selection.faults.checks.ending import EndingCheck
from lerobot_sieve.selection.faults.checks.grasps import MissedGraspCheck, RegraspCheck
from lerobot_sieve.selection.faults.checks.hesitation import HesitationCheck
from lerobot_sieve.selection.faults.checks.last_look import LastLookCheck
from lerobot_sieve.selection.faults.checks.pace import PaceCheck
from lerobot_sieve.selection.faults.checks.path import PathCheck
from lerobot_sieve.selection.faults.checks.shaking import ShakingCheck
from lerobot_sieve.selection.faults.checks.travel import TravelCheck
from lerobot_sieve.selection.faults.comparison import Comparison
from lerobot_sieve.selection.faults.limit import CLEAN_LIMIT, PLAIN_FAULT, limit_for
from lerobot_sieve.selection.faults.peers import MIN_PEERS, circles_of, soundest_of
from lerobot_sieve.selection.faults.summary import MovementSummary
from lerobot_sieve.selection.faults.verdict import Verdict

# Of two faults, the earlier is named: a regrasp also travels further and takes longer, but it is their cause.
CHECKS: tuple[FaultCheck, ...] = (
    ShakingCheck(),
    RegraspCheck(),
    EarlyStopCheck(),
    MissedGraspCheck(),
    EmptyGraspCheck(),
    HesitationCheck(),
    TravelCheck(),
    PaceCheck(),
    PathCheck(),
    EndingCheck(),
    LastLookCheck(),
)
SOUND = 0.5  # The reliability at the limit, by the equation above. Below it, an episode is odd or has a fault.
ROUNDS = 3  # Set by hand.
STEEPNESS = 4  # Set by hand.
MAX_HALVINGS = 30  # Keeps a reliability, and its square, from rounding to zero.


@dataclass(frozen=True, kw_only=True)
class Judgement:
    reliability: np.ndarray  # (episodes,), above 0 and at most 1.
    verdicts: dict[int, Verdict]  # By position.


def judge(summary: MovementSummary, distances: np.ndarray, has_succeeded: np.ndarray) -> Judgement:
    """Judge the episodes of one neighbourhood.

    Args:
        summary: How they move.
        distances: (episodes, episodes): how unlike each pair is.
        has_succeeded: (episodes,): true where a label says so.
    """
    count = len(distances)
    if count <= MIN_PEERS:
        return Judgement(reliability=np.ones(count), verdicts={})

    # Nobody is in doubt at first, so the whole circle serves as peers. Each round finds sounder ones for the next.
    circles = circles_of(distances)
    peers = circles
    doubt = np.zeros(count)
    limit = CLEAN_LIMIT
    for round_number in range(ROUNDS):
        if round_number > 0:
            peers = soundest_of(circles, doubt, limit)
        is_sound = doubt <= max(limit, np.median(doubt))  # The better half always counts as sound.
        comparison = Comparison(summary=summary, circles=circles, peers=peers, is_sound=is_sound)
        findings = [_unless_overruled(check.check(comparison), has_succeeded) for check in CHECKS]
        doubt = np.linalg.norm([finding.spreads for finding in findings], axis=0)
        limit = limit_for(doubt)
        has_fault = np.any([np.broadcast_to(finding.is_sure, count) for finding in findings], axis=0)
        doubt = np.where(has_fault, np.maximum(doubt, PLAIN_FAULT), doubt)

    verdicts = {at: _verdict(findings, at) for at in np.flatnonzero(doubt > limit).tolist()}
    return Judgement(reliability=_reliability(doubt, limit), verdicts=verdicts)


def _unless_overruled(finding: Finding, has_succeeded: np.ndarray) -> Finding:
    if not finding.means_failure:
        return finding
    return replace(finding, spreads=finding.spreads * ~has_succeeded, is_sure=finding.is_sure & ~has_succeeded)


def _verdict(findings: list[Finding], at: int) -> Verdict:
    sure = [finding for finding in findings if np.broadcast_to(finding.is_sure, finding.spreads.shape)[at]]
    main = sure[0] if sure else max(findings, key=lambda finding: finding.spreads[at])
    start, end = main.frames[at].tolist()
    return Verdict(kind=main.kind, wording=main.wording(at), start=start, end=end, is_sure=bool(sure))


def _reliability(doubt: np.ndarray, limit: float) -> np.ndarray:
    halvings = ((doubt / limit) ** STEEPNESS).clip(max=MAX_HALVINGS)
    # This grows slowly from twice the limit on, so that the episodes past MAX_HALVINGS still have an order.
    further_halvings = np.log1p((doubt - 2 * limit).clip(0))
    return np.exp2(-halvings - further_halvings)
