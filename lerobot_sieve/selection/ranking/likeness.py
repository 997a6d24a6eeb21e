"""How near each episode is to those that rank better: what sets it apart, and whether a smaller budget would do."""

from dataclasses import dataclass, replace

import numpy as np

from lerobot_sieve.selection.geometry import pairwise_distances, sizes_of
from lerobot_sieve.selection.ranking.evidence import Evidence
from lerobot_sieve.selection.ranking.nearest import nearest_kept
from lerobot_sieve.selection.ranking.ranking import NO_EPISODE, Ranking
from lerobot_sieve.support.arrays import batches

SMALLER_SHARES = (0.25, 0.5, 0.75)  # Of all episodes.
MAX_SHARE_OF_WORTHY = 0.85  # A budget that saves less is not worth advising.
COVERED_QUANTILE = 0.75  # Of the sound episodes that it drops.
MAX_COVERED_GAP = 0.25  # Set by hand, well under the 0.37 of the most repetitive public dataset that was tried.
MIN_KEPT_PER_NEIGHBOURHOOD = 12


@dataclass(frozen=True)
class _Gaps:
    """Measures the gap between two episodes, as a share of that between two random ones of their neighbourhood."""

    evidence: Evidence
    units: np.ndarray  # (episodes,)

    @staticmethod
    def of(evidence: Evidence) -> "_Gaps":
        units = np.ones(len(evidence.points))
        for members in evidence.neighbourhoods:
            units[members] = np.sqrt(2 * evidence.points[members].var(axis=0).sum()) or 1
        return _Gaps(evidence, units)

    def to(self, others: np.ndarray) -> np.ndarray:
        """(episodes,), and infinite for NO_EPISODE."""
        points = self.evidence.points
        gaps = np.concatenate([sizes_of(points[batch] - points[others[batch]]) for batch in batches(len(others))])
        return np.where(others == NO_EPISODE, np.inf, gaps / self.units)


def with_likeness(ranking: Ranking, evidence: Evidence) -> Ranking:
    gaps = _Gaps.of(evidence)
    nearest = ranking.nearest_better[:, 0]
    paths = evidence.paths
    path_gaps = (sizes_of(paths.points[batch] - paths.points[nearest[batch]]) for batch in batches(len(nearest)))
    widest = np.concatenate([of_batch.argmax(axis=1) for of_batch in path_gaps])
    return replace(
        ranking,
        gaps=gaps.to(nearest).astype(np.float32),
        parting_frames=paths.frames[np.arange(len(nearest)), widest],
        source_gaps=_source_gaps(ranking, evidence),
        smaller_count=np.array(_smaller_count(ranking, evidence, gaps)),
    )


def _source_gaps(ranking: Ranking, evidence: Evidence) -> np.ndarray:
    """(episodes,): to the nearest worthy episode of another source, over the usual gap to the nearest of any."""
    if not evidence.sources.any():
        return np.zeros(0, np.float32)
    gaps = np.full(len(evidence.sources), np.inf, np.float32)
    for neighbourhood in evidence.neighbourhoods:
        members = neighbourhood[ranking.is_worthy[neighbourhood]]
        if len(members) < 2:
            continue
        distances = pairwise_distances(evidence.points[members]) + np.diag(np.full(len(members), np.inf))
        is_other_source = evidence.sources[members, None] != evidence.sources[members]
        usual_gap = np.median(distances.min(axis=1)) or 1
        gaps[members] = np.where(is_other_source, distances, np.inf).min(axis=1) / usual_gap
    return gaps


def _smaller_count(ranking: Ranking, evidence: Evidence, gaps: _Gaps) -> int:
    """The least budget under which most dropped episodes still have a kept one close by, or 0 if there is none."""
    is_worthy = ranking.is_worthy
    for share in SMALLER_SHARES:
        count = round(share * len(is_worthy))
        is_dropped = is_worthy & (ranking.ranks >= count)
        if count > MAX_SHARE_OF_WORTHY * is_worthy.sum():
            break
        if count < MIN_KEPT_PER_NEIGHBOURHOOD * len(evidence.neighbourhoods):
            continue
        to_kept = gaps.to(nearest_kept(ranking, ranking.ranks < count))[is_dropped]
        if np.quantile(to_kept, COVERED_QUANTILE, method="higher") <= MAX_COVERED_GAP:
            return count
    return 0
