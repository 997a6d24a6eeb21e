"""What a recipe records of a source."""

from dataclasses import asdict
from typing import Any

from lerobot_sieve.cache import digest
from lerobot_sieve.sources.dataset import Dataset
from lerobot_sieve.sources.licences import EGODEX_LICENCE, licence_of


def provenance(dataset: Dataset) -> dict[str, Any]:
    """`dataset` is as opened. Its fingerprint tells one listing of episodes from another, wherever it is copied."""
    listing = [(episode.index, episode.length, episode.tasks) for episode in dataset.episodes]
    fingerprint = digest(dataset.fps, sorted(dataset.features), listing).hex()
    # lerobot labels whatever it uploads apache-2.0, so the card of a conversion of EgoDex cannot be believed.
    origin, columns = dataset.store.origin, " ".join(dataset.features)
    is_egodex = "egodex" in f"{origin.name} {dataset.info.get('robot_type')}".lower() or "IndexFingerKnuckle" in columns
    return asdict(origin) | {
        "fingerprint": fingerprint,
        "licence": EGODEX_LICENCE if is_egodex else licence_of(dataset.store),
    }
