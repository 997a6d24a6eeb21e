"""The ranker behind each --method.

sieve and paper import their work only when they are asked to rank. It needs scipy and scikit-learn, which a baseline
or a cached ranking must not wait for.
"""

from dataclasses import dataclass
from typing import ClassVar

from lerobot_sieve.selection.ranking.baselines import RandomRanker, ShortestRanker
from lerobot_sieve.selection.ranking.cached import CachedRanker
from lerobot_sieve.selection.ranking.ranker import Candidates, Ranker
from lerobot_sieve.selection.ranking.ranking import Ranking
from lerobot_sieve.selection.settings import PaperSettings, SelectSettings


def ranker_for(settings: SelectSettings) -> Ranker:
    rankers: dict[str, Ranker] = {
        "sieve": CachedRanker(SieveRanker(), settings.cache_dir),
        "paper": CachedRanker(PaperRanker(settings.paper, settings.seed), settings.cache_dir),
        "random": RandomRanker(settings.seed),
        "shortest": ShortestRanker(),
    }
    return rankers[settings.method]


@dataclass(frozen=True)
class SieveRanker:
    """The default; see sieve.py."""

    needs_description: ClassVar[bool] = True

    def rank(self, candidates: Candidates) -> Ranking:
        from lerobot_sieve.selection.ranking.evidence import affordable_width, rank_on_evidence
        from lerobot_sieve.selection.ranking.likeness import with_likeness
        from lerobot_sieve.selection.ranking.sieve import rank_by_sieve

        return with_likeness(*rank_on_evidence(candidates, rank_by_sieve, affordable_width(candidates)))


@dataclass(frozen=True)
class PaperRanker:
    """SIEVE as published; see paper.py."""

    settings: PaperSettings
    seed: int
    needs_description: ClassVar[bool] = True

    def rank(self, candidates: Candidates) -> Ranking:
        from lerobot_sieve.selection.ranking.evidence import rank_on_evidence
        from lerobot_sieve.selection.ranking.paper import rank_as_published

        ranking, _ = rank_on_evidence(
            candidates, lambda evidence: rank_as_published(evidence.segments, self.settings, self.seed)
        )
        return ranking
