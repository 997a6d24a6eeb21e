"""Licences are read from a source and passed on, never chosen."""

import re
from collections.abc import Mapping
from pathlib import PurePosixPath

from lerobot_sieve.dataset.recipes import DATASET_RECIPE
from lerobot_sieve.dataset.stores.folder import Store

EGODEX_LICENCE = "cc-by-nc-nd-4.0"
CARD = "README.md"
CARD_HEADER = re.compile(r"\s*---\s*\n(.*?)\n---", re.DOTALL)
LICENCE_FILE_STEMS = ("LICENSE", "LICENCE", "COPYING")
ALLOWS_DERIVED_WORK = re.compile(
    r"(cc0|cc-by(-nc)?(-sa)?|mit|apache|bsd|odbl|odc-by|pddl|cdla-\w+|openmdw|unlicense)(-[\d.]+(-clause)?)?"
)
FORBIDS_DERIVED_WORK = re.compile(r"(?<![a-z])nd(?![a-z])|no.?deriv")  # "nd" as a word, or "no derivatives".
PUBLIC_DOMAIN = re.compile(r"(cc0|pddl|unlicense)(-[\d.]+)?")
ASKS_ONLY_FOR_CREDIT = re.compile(r"(mit|apache|bsd|odc-by|cdla-permissive|openmdw)(-[\d.]+(-clause)?)?")
UNKNOWN = "unknown"  # The Hub's own id for it.


def licence_of(store: Store) -> str | None:
    """As the card's header or our recipe states it. With only a licence file it is "other", and otherwise None.

    Several licences are joined by commas.
    """
    stated = _licence_in(_card_header(store))
    if stated:
        return stated
    if DATASET_RECIPE in store.names:
        source = store.json(DATASET_RECIPE).get("source", {})
        return source.get("licence")
    if any(is_licence_file(name) for name in store.names):
        return "other"
    return None


def is_licence_file(name: str) -> bool:
    """Such as LICENSE.txt, at the top of the dataset."""
    without_suffix = PurePosixPath(name).with_suffix("")
    return without_suffix.as_posix().upper() in LICENCE_FILE_STEMS


def forbids_derived_work(licence: str | None) -> bool:
    """Only a licence that is known to. An unknown one neither forbids nor allows it."""
    if not licence:
        return False
    return FORBIDS_DERIVED_WORK.search(licence.lower()) is not None


def allows_derived_work(licence: str | None) -> bool:
    """Only a licence that is known to. Of several, each must."""
    if not licence:
        return False
    names = licence.lower().split(",")
    return all(ALLOWS_DERIVED_WORK.fullmatch(name.strip()) for name in names)


def common_licence(first: str | None, second: str | None) -> str | None:
    """For footage of which some may be under either. It allows derived work only if they are one licence that does."""
    are_the_same = str(first).lower() == str(second).lower()
    if are_the_same or not allows_derived_work(first):
        return first
    if not allows_derived_work(second):
        return second
    return "other"


def strictest_licence(licences: list[str | None]) -> str | None:
    """For a dataset that holds episodes under each of these. Where none covers the others, all that bind are given.

    A source that states no licence grants nothing. That is None, or UNKNOWN beside a licence that restricts use.
    """
    names = [name.strip() for licence in licences for name in (licence or UNKNOWN).lower().split(",")]
    terms_of = {name: _terms(name) for name in names}
    binding = [name for name, terms in terms_of.items() if not any(terms < others for others in terms_of.values())]
    return None if binding == [UNKNOWN] else ", ".join(binding)


def _terms(name: str) -> frozenset[str]:
    """What a licence asks for. One that is not known asks for credit, and for something of its own."""
    if PUBLIC_DOMAIN.fullmatch(name):
        return frozenset()
    if name.startswith("cc-by"):
        return frozenset(name.split("-")) & {"by", "nc", "sa", "nd"}
    return frozenset({"by"} if ASKS_ONLY_FOR_CREDIT.fullmatch(name) else {"by", name})


def _card_header(store: Store) -> Mapping[str, object]:
    """The YAML at the top of the card. It is empty if there is none that can be read."""
    if CARD not in store.names:
        return {}
    import yaml

    card = store.path(CARD).read_text(encoding="utf-8-sig", errors="replace")
    found = CARD_HEADER.match(card)
    if found is None:
        return {}
    try:
        header = yaml.load(found[1], yaml.BaseLoader)
    except yaml.YAMLError:
        return {}
    if not isinstance(header, dict):
        return {}
    return header


def _licence_in(header: Mapping[str, object]) -> str | None:
    licence = header.get("license")
    own_name = header.get("license_name")
    if licence == "other" and isinstance(own_name, str):
        return own_name
    if isinstance(licence, list) and all(isinstance(name, str) for name in licence):
        return ", ".join(licence)
    if isinstance(licence, str):
        return licence
    return None
