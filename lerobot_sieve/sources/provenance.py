"""What a recipe records of a source."""

from dataclasses import asdict
from typing import Any

from lerobot_sieve.cache import digest
from lerobot_sieve.sources.dataset import Dataset
from lerobot_sieve.sources.side_files import licence_of


def provenance(dataset: Dataset) -> dict[str, Any]:
    """`dataset` is as opened. Its fingerprint tells one listing of episodes from another, wherever it is copied."""
    listing = [(episode.index, episode.length, episode.tasks) for episode in dataset.episodes]
    fingerprint = digest(dataset.fps, sorted(dataset.features), listing).hex()
    return asdict(dataset.store.origin) | {"fingerprint": fingerprint, "licence": licence_of(dataset.store)}
