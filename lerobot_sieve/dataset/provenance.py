"""What a recipe records of a source."""

from lerobot_sieve.dataset.episodes import Dataset
from lerobot_sieve.dataset.licences import EGODEX_LICENCE, licence_of
from lerobot_sieve.dataset.recipes import Provenance
from lerobot_sieve.dataset.stores.folder import Origin
from lerobot_sieve.support.cache import digest


def provenance(dataset: Dataset) -> Provenance:
    """`dataset` is as opened. Its fingerprint tells one listing of episodes from another, wherever it is copied."""
    listing = [(episode.index, episode.length, episode.tasks) for episode in dataset.episodes]
    licence = EGODEX_LICENCE if _is_from_egodex(dataset) else licence_of(dataset.store)
    recorded = provenance_of(dataset.store.origin, licence)
    recorded["fingerprint"] = digest(dataset.fps, sorted(dataset.features), listing).hex()
    return recorded


def provenance_of(origin: Origin, licence: str | None) -> Provenance:
    return Provenance(
        name=origin.name, repo_id=origin.repo_id, commit=origin.commit, is_public=origin.is_public, licence=licence
    )


def _is_from_egodex(dataset: Dataset) -> bool:
    """lerobot labels whatever it uploads apache-2.0, so the card of a conversion of EgoDex cannot be believed."""
    labels = f"{dataset.store.origin.name} {dataset.info.get('robot_type')}"
    return "egodex" in labels.lower() or any("IndexFingerKnuckle" in column for column in dataset.features)
