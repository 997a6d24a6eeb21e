"""Licences are read from a source and passed on, never chosen."""

import re
from pathlib import PurePosixPath

from lerobot_sieve.dataset.recipes import DATASET_RECIPE
from lerobot_sieve.dataset.stores.folder import Store

EGODEX_LICENCE = "cc-by-nc-nd-4.0"
ALLOWS_DERIVED_WORK = re.compile(
    r"(cc0|cc-by(-nc)?(-sa)?|mit|apache|bsd|odbl|odc-by|pddl|cdla-\w+|openmdw|unlicense)(-[\d.]+(-clause)?)?"
)


def licence_of(store: Store) -> str | None:
    """As the card's header states it. With only a licence file it is "other", and with neither there is none."""
    if "README.md" in store.names:
        import yaml

        card = store.path("README.md").read_text(encoding="utf-8-sig", errors="replace")
        header = re.match(r"\s*---\s*\n(.*?)\n---", card, re.DOTALL)
        try:
            stated = yaml.load(header[1], yaml.BaseLoader) if header else None
        except yaml.YAMLError:
            stated = None
        stated = stated if isinstance(stated, dict) else {}
        licence = stated.get("license")
        if licence == "other" and isinstance(stated.get("license_name"), str):
            licence = stated["license_name"]
        if isinstance(licence, list) and all(isinstance(name, str) for name in licence):
            licence = ", ".join(licence)
        if licence and isinstance(licence, str):
            return licence
    if DATASET_RECIPE in store.names:
        return store.json(DATASET_RECIPE).get("source", {}).get("licence")
    return "other" if any(is_licence_file(name) for name in store.names) else None


def is_licence_file(name: str) -> bool:
    return PurePosixPath(name).with_suffix("").as_posix().upper() in ("LICENSE", "LICENCE", "COPYING")


def forbids_derived_work(licence: str | None) -> bool:
    return re.search(r"(?<![a-z])nd(?![a-z])|no.?deriv", (licence or "").lower()) is not None


def allows_derived_work(licence: str | None) -> bool:
    """Only a licence that is known to."""
    return all(ALLOWS_DERIVED_WORK.fullmatch(name.strip()) for name in (licence or "").lower().split(","))


def common_licence(first: str | None, second: str | None) -> str | None:
    """For footage of which some may be under either. It allows derived work only if they are one licence that does."""
    if not allows_derived_work(first) or str(first).lower() == str(second).lower():
        return first
    if not allows_derived_work(second):
        return second
    return "other"
