"""Which licence a pool has. It must have been stated, by --licence or by the corpus, for all the footage in it.

Throughout, `of_corpus` is the licence that the corpus itself has now.
"""

from dataclasses import dataclass

from lerobot_sieve.dataset.licences import allows_derived_work, common_licence
from lerobot_sieve.dataset.recipes import PoolRecipe


@dataclass(frozen=True)
class PoolLicence:
    name: str | None
    is_from_flag: bool

    @property
    def flag(self) -> str | None:
        """The --licence that is in force."""
        return self.name if self.is_from_flag else None


@dataclass(frozen=True, kw_only=True)
class RunLicences:
    """A pool's licence during one run of `index`."""

    before: PoolLicence  # Until the run adds or replaces an episode.
    after: PoolLicence


def licences_of_run(
    recipe: PoolRecipe | None, *, stated: str | None, of_corpus: str | None, keeps_old_footage: bool
) -> RunLicences:
    """`recipe` is the pool's, unless it is new, and `stated` is this run's --licence."""
    if stated:
        from_flag = PoolLicence(stated, is_from_flag=True)
        return RunLicences(before=from_flag, after=from_flag)

    from_corpus = PoolLicence(of_corpus, is_from_flag=False)
    if recipe is None:
        return RunLicences(before=from_corpus, after=from_corpus)

    earlier = recorded_licence(recipe, of_corpus)
    if _restricts(earlier):
        return RunLicences(before=earlier, after=earlier)
    if not earlier.is_from_flag:
        return RunLicences(before=from_corpus, after=from_corpus)
    # An earlier run's flag covers only the footage of that time. New footage has the corpus's own licence.
    if keeps_old_footage:
        return RunLicences(before=earlier, after=_covering_both(earlier.name, of_corpus))
    return RunLicences(before=earlier, after=from_corpus)


def recorded_licence(recipe: PoolRecipe, of_corpus: str | None) -> PoolLicence:
    """The licence of the footage that the pool already has."""
    name = recipe["source"]["licence"]
    is_from_flag = bool(recipe["settings"]["licence"])
    # Format 1 kept the first run's licence for whatever later runs added.
    may_be_carried_over = recipe["format_version"] == 1 and not is_from_flag
    if may_be_carried_over and name and name != of_corpus:
        return _covering_both(name, of_corpus)
    return PoolLicence(name, is_from_flag)


def _restricts(licence: PoolLicence) -> bool:
    """Only --licence lifts a restriction: a card may be wrong, and a renamed copy of EgoDex is still EgoDex."""
    return licence.name is not None and not allows_derived_work(licence.name)


def _covering_both(from_flag: str | None, of_corpus: str | None) -> PoolLicence:
    name = common_licence(from_flag, of_corpus)
    return PoolLicence(name, is_from_flag=name != of_corpus)
