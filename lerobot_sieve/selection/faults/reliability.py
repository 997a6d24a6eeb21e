"""How far each episode can be trusted, judged against the episodes most like it.

Nothing is absolute: two grasps, a slow pace or a rough motion are faults only where the peers do otherwise. Each check
says by how many spreads an episode is worse than its peers, and together they give

    doubt = the length of the vector of those spreads
    reliability = 2 ^ -(doubt / limit) ^ 4

An episode whose doubt is past the limit has a fault.
"""

from dataclasses import dataclass

import numpy as np

from lerobot_sieve.selection.faults.check import FaultCheck, Finding
from lerobot_sieve.selection.faults.checks.early_stop import EarlyStopCheck
from lerobot_sieve.selection.faults.checks.ending import EndingCheck
from lerobot_sieve.selection.faults.checks.grasps import GraspCheck
from lerobot_sieve.selection.faults.checks.hesitation import HesitationCheck
from lerobot_sieve.selection.faults.checks.pace import PaceCheck
from lerobot_sieve.selection.faults.checks.path import PathCheck
from lerobot_sieve.selection.faults.checks.shaking import ShakingCheck
from lerobot_sieve.selection.faults.checks.travel import TravelCheck
from lerobot_sieve.selection.faults.comparison import Comparison
from lerobot_sieve.selection.faults.limit import CLEAN_LIMIT, limit_for
from lerobot_sieve.selection.faults.peers import MIN_PEERS, circles_of, soundest_of
from lerobot_sieve.selection.faults.summary import MovementSummary

# Of two faults that are equally large, the earlier is named.
CHECKS: tuple[FaultCheck, ...] = (
    GraspCheck(),
    ShakingCheck(),
    HesitationCheck(),
    TravelCheck(),
    EarlyStopCheck(),
    PaceCheck(),
    PathCheck(),
    EndingCheck(),
)
SOUND = 0.5  # The reliability at the limit, by the equation above. Below it, an episode has a fault.
ROUNDS = 3  # Set by hand.
STEEPNESS = 4  # Set by hand.
MAX_HALVINGS = 30  # Keeps a reliability, and its square, from rounding to zero.


@dataclass(frozen=True, kw_only=True)
class Judgement:
    reliability: np.ndarray  # (episodes,), above 0 and at most 1.
    faults: list[str]  # Each episode's main fault in words, or "".


def judge(summary: MovementSummary, distances: np.ndarray) -> Judgement:
    """Judge the episodes of one neighbourhood. `distances` says how unlike each pair is."""
    count = len(distances)
    faults = [""] * count
    if count <= MIN_PEERS:
        return Judgement(reliability=np.ones(count), faults=faults)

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
        findings = [check.check(comparison) for check in CHECKS]
        doubt = np.linalg.norm([finding.spreads for finding in findings], axis=0)
        limit = limit_for(doubt)

    for at in np.flatnonzero(doubt > limit).tolist():
        faults[at] = _main_finding(findings, at).wording(at)
    return Judgement(reliability=_reliability(doubt, limit), faults=faults)


def _main_finding(findings: list[Finding], at: int) -> Finding:
    for finding in findings:
        if finding.spreads[at] >= finding.decisive_spreads:
            return finding
    return max(findings, key=lambda finding: finding.spreads[at])


def _reliability(doubt: np.ndarray, limit: float) -> np.ndarray:
    halvings = ((doubt / limit) ** STEEPNESS).clip(max=MAX_HALVINGS)
    # This grows slowly from twice the limit on, so that the episodes past MAX_HALVINGS still have an order.
    further_halvings = np.log1p((doubt - 2 * limit).clip(0))
    return np.exp2(-halvings - further_halvings)
