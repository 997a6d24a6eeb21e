"""What a recipe records of a source."""

from dataclasses import replace

from lerobot_sieve.dataset.episodes import Dataset
from lerobot_sieve.dataset.joining.parts import every_part
from lerobot_sieve.dataset.licences import EGODEX_LICENCE, licence_of, strictest_licence
from lerobot_sieve.dataset.recipes import Provenance
from lerobot_sieve.dataset.stores.folder import Origin
from lerobot_sieve.support.cache import digest


def provenance(dataset: Dataset) -> Provenance:
    """`dataset` is as opened, before any episode is left out. Of several sources, it has the strictest terms."""
    sources = provenances(dataset)
    if len(sources) == 1:
        return sources[0]
    recorded = provenance_of(dataset.store.origin, strictest_licence([source["licence"] for source in sources]))
    recorded["fingerprint"] = digest([source["fingerprint"] for source in sources]).hex()
    return recorded


def provenances(dataset: Dataset) -> list[Provenance]:
    """Of each of its sources."""
    sources = []
    for part in every_part(dataset):
        recorded = provenance_of(replace(part.dataset.store.origin, name=part.name), _licence(part.dataset))
        recorded["fingerprint"] = _fingerprint(part.dataset)
        sources.append(recorded)
    return sources


def provenance_of(origin: Origin, licence: str | None) -> Provenance:
    """For any source, with no fingerprint."""
    return Provenance(
        name=origin.name, repo_id=origin.repo_id, commit=origin.commit, is_public=origin.is_public, licence=licence
    )


def _fingerprint(dataset: Dataset) -> str:
    """Tells one listing of episodes from another, wherever it is copied. Recipes store it, so it must not change."""
    listing = [(episode.index, episode.length, episode.tasks) for episode in dataset.episodes]
    return digest(dataset.fps, sorted(dataset.features), listing).hex()


def _licence(dataset: Dataset) -> str | None:
    """lerobot labels whatever it uploads apache-2.0, so the card of a conversion of EgoDex cannot be believed."""
    labels = f"{dataset.store.origin.name} {dataset.robot_type}"
    has_egodex_joints = any("IndexFingerKnuckle" in column for column in dataset.features)
    if "egodex" in labels.lower() or has_egodex_joints:
        return EGODEX_LICENCE
    return licence_of(dataset.store)
