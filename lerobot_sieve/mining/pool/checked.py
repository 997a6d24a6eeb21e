"""A pool as `mine` uses it: checked against the human data, which may have changed since it was indexed."""

from collections.abc import Iterable
from dataclasses import replace

from lerobot_sieve.hands.recordings import Corpus
from lerobot_sieve.mining.pool.changes import compare, survey
from lerobot_sieve.mining.pool.pool import Pool
from lerobot_sieve.support.arrays import evenly
from lerobot_sieve.support.errors import SieveError, abridged
from lerobot_sieve.support.progress import say

FIRST_CHECKED = 64  # A few seconds of reading. If a twentieth of a corpus has changed, 96% of such samples show it.
REMEDY = "Run `lerobot-sieve index` again, or pass --human_root=FOLDER with the data that was indexed."


class CheckedPool:
    """`pool` lacks the episodes that are gone.

    In a copy of the corpus every episode is in doubt, and reading them all could take hours. So a sample is read at
    once, and the others only if they are matched. With no corpus at hand, the checking is left to `mix`.
    """

    def __init__(self, pool: Pool, corpus: Corpus | None) -> None:
        self.pool = pool
        self._corpus = corpus
        if corpus is None:
            return
        surveyed = survey(pool, corpus)
        self._stamps = surveyed.stamps
        self._in_doubt = set(surveyed.in_doubt)
        if len(surveyed.gone) == len(pool.positions):
            raise SieveError(f"The human data, {corpus.provenance()['name']}, has no episode of the pool. {REMEDY}")
        self.check(surveyed.in_doubt[at] for at in evenly(len(surveyed.in_doubt), FIRST_CHECKED))
        if surveyed.gone:
            say(f"Leaving out {len(surveyed.gone):,} human episodes whose files are gone: {abridged(surveyed.gone)}.")
            self.pool = self.pool.without(surveyed.gone)

    def check(self, names: Iterable[str]) -> None:
        """Refuse if any of these episodes has changed."""
        if self._corpus is None:
            return
        unchecked = sorted(self._in_doubt.intersection(names))
        comparison = compare(self.pool, self._corpus, unchecked, self._stamps)
        if comparison.changed:
            raise SieveError(f"These human episodes are not the ones indexed: {abridged(comparison.changed)}. {REMEDY}")
        self._in_doubt.difference_update(unchecked)
        identities = list(self.pool.identities)
        for name, identity in comparison.same.items():
            identities[self.pool.positions[name]] = identity
        self.pool = replace(self.pool, identities=identities)
