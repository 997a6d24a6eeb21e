"""The flags that make a result again, from its recipe."""

from collections.abc import Mapping
from dataclasses import asdict

from lerobot_sieve.dataset.recipes import Provenance
from lerobot_sieve.support.settings import Settings
from lerobot_sieve.support.text import flattened


def source_flags(source: Provenance) -> dict[str, object]:
    if source["repo_id"]:
        return {"repo_id": source["repo_id"], "revision": source["commit"]}
    return {"root": source["name"]}


def changed_flags(settings: Mapping[str, object], defaults: Settings) -> dict[str, object]:
    usual = dict(flattened(asdict(defaults)))
    return {name: value for name, value in flattened(settings) if value != usual.get(name)}
