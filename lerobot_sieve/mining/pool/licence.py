"""Which licence a pool has. It must have been stated, by --licence or by the corpus, for all the footage in it."""

from dataclasses import dataclass

from lerobot_sieve.dataset.licences import allows_derived_work, common_licence
from lerobot_sieve.dataset.recipes import Recipe


@dataclass(frozen=True)
class PoolLicence:
    name: str | None
    is_from_flag: bool


def recorded_licence(recipe: Recipe, of_corpus: str | None) -> PoolLicence:
    """`of_corpus` is the licence that the corpus itself has now."""
    name = recipe["source"]["licence"]
    is_from_flag = bool(recipe["settings"]["licence"])
    if recipe["format_version"] == 1 and not is_from_flag and name and name != of_corpus:
        # Format 1 kept the first run's licence for whatever later runs added.
        return _covering_both(name, of_corpus)
    return PoolLicence(name, is_from_flag)


def licence_of_same_footage(earlier: PoolLicence, of_corpus: str | None) -> PoolLicence:
    """After a run without --licence that adds nothing."""
    if earlier.is_from_flag or _restricts(earlier):
        return earlier
    return PoolLicence(of_corpus, is_from_flag=False)


def licence_with_new_footage(earlier: PoolLicence, of_corpus: str | None, keeps_old_footage: bool) -> PoolLicence:
    """After a run without --licence that adds or replaces episodes. Those have only the corpus's own licence."""
    if _restricts(earlier):
        return earlier
    if earlier.is_from_flag and keeps_old_footage:
        return _covering_both(earlier.name, of_corpus)
    return PoolLicence(of_corpus, is_from_flag=False)


def _restricts(licence: PoolLicence) -> bool:
    """Only --licence lifts a restriction: a card may be wrong, and a renamed copy of EgoDex is still EgoDex."""
    return licence.name is not None and not allows_derived_work(licence.name)


def _covering_both(from_flag: str | None, of_corpus: str | None) -> PoolLicence:
    name = common_licence(from_flag, of_corpus)
    return PoolLicence(name, is_from_flag=name != of_corpus)
