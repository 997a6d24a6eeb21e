"""Keep rankings in the cache. One ranking serves every budget, pin and exclusion."""

import io
from dataclasses import dataclass, fields
from pathlib import Path
from typing import ClassVar

import numpy as np

from lerobot_sieve.selection.ranking.ranker import Candidates, Ranker
from lerobot_sieve.selection.ranking.ranking import Ranking
from lerobot_sieve.support.cache import Cache, digest

# Raise this whenever the same episodes could get another Ranking, even if only a fault is worded differently.
# Otherwise users keep getting the old one from their caches. tests/test_ranking_version.py holds it to that.
RANKING_VERSION = 6
MAX_CACHED_BYTES = 9 * 10**8  # SQLite holds no value of over 10**9 bytes.


@dataclass(frozen=True)
class CachedRanker:
    ranker: Ranker  # A dataclass, since its repr stands for its settings in the key. Its rankings hold only arrays.
    cache_dir: Path | None
    needs_description: ClassVar[bool] = True

    def rank(self, candidates: Candidates) -> Ranking:
        assert candidates.description is not None
        key = digest(RANKING_VERSION, self.ranker, candidates.description.fingerprint())
        cache = Cache(self.cache_dir, "rankings")
        stored = cache.get(key)
        if stored is not None:
            return _from_bytes(stored)
        ranking = self.ranker.rank(candidates)
        stored = _to_bytes(ranking)
        if len(stored) < MAX_CACHED_BYTES:
            cache.update([(key, stored)])
        return ranking


def _to_bytes(ranking: Ranking) -> bytes:
    values = {spec.name: getattr(ranking, spec.name) for spec in fields(ranking)}
    arrays = {name: value for name, value in values.items() if value is not None}
    file = io.BytesIO()
    np.savez(file, allow_pickle=False, **arrays)
    return file.getvalue()


def _from_bytes(stored: bytes) -> Ranking:
    return Ranking(**np.load(io.BytesIO(stored), allow_pickle=False))
