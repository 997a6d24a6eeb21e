"""What a recipe records of a source."""

from lerobot_sieve.dataset.episodes import Dataset
from lerobot_sieve.dataset.licences import EGODEX_LICENCE, licence_of
from lerobot_sieve.dataset.recipes import Provenance
from lerobot_sieve.dataset.stores.folder import Origin
from lerobot_sieve.support.cache import digest


def provenance(dataset: Dataset) -> Provenance:
    """`dataset` is as opened, before any episode is left out."""
    recorded = provenance_of(dataset.store.origin, _licence(dataset))
    recorded["fingerprint"] = _fingerprint(dataset)
    return recorded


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
