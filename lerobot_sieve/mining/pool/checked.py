"""A pool as `mine` uses it: checked against the human data, which may have changed since it was indexed."""

from collections.abc import Iterable
from dataclasses import replace

from lerobot_sieve.hands.recordings import Corpus
from lerobot_sieve.mining.pool.changes import compare_content, survey
from lerobot_sieve.mining.pool.pool import Pool
from lerobot_sieve.support.arrays import evenly
from lerobot_sieve.support.errors import SieveError, abridged
from lerobot_sieve.support.progress import say

FIRST_CHECKED = 64  # A few seconds of reading. If a twentieth of a corpus has changed, 96% of such samples show it.
REMEDY = "Run `lerobot-sieve index` again, or pass --human_root=FOLDER with the data that was indexed."


class CheckedPool:
    """In a copy of the corpus every episode is in doubt, and reading them all could take hours.

    So a sample is read at once, and the others only if they are matched. With no corpus at hand, the checking is left
    to `mix`.

    Attributes:
        pool: It lacks the episodes that are gone, and has the present identities of those that were read.
        corpus: The human data, if it is at hand.
    """

    def __init__(self, pool: Pool, corpus: Corpus | None) -> None:
        self.pool = pool
        self.corpus = corpus
        if corpus is None:
            return
        surveyed = survey(pool, corpus)
        if len(surveyed.gone) == len(pool.positions):
            raise SieveError(f"The human data, {corpus.provenance()['name']}, has no episode of the pool. {REMEDY}")
        self._stamps = surveyed.stamps
        self._in_doubt = set(surveyed.in_doubt)
        sample = [surveyed.in_doubt[at] for at in evenly(len(surveyed.in_doubt), FIRST_CHECKED)]
        self.refuse_changed(sample)
        if surveyed.gone:
            say(f"Leaving out {len(surveyed.gone):,} human episodes whose files are gone: {abridged(surveyed.gone)}.")
            self.pool = self.pool.without(surveyed.gone)

    def refuse_changed(self, names: Iterable[str]) -> None:
        """Raise SieveError if any of these episodes has changed."""
        changed = self.changed_among(names)
        if changed:
            raise SieveError(f"These human episodes are not the ones indexed: {abridged(changed)}. {REMEDY}")

    def changed_among(self, names: Iterable[str]) -> list[str]:
        """Read those of these episodes that are still in doubt, and name the ones that have changed."""
        if self.corpus is None:
            return []
        unchecked = sorted(self._in_doubt.intersection(names))
        comparison = compare_content(self.pool, self.corpus, unchecked, self._stamps)
        self._in_doubt.difference_update(comparison.same)

        # A pool of format 1 has no fingerprints, and the manifest needs them.
        identities = list(self.pool.identities)
        for name, identity in comparison.same.items():
            identities[self.pool.positions[name]] = identity
        self.pool = replace(self.pool, identities=identities)
        return comparison.changed
