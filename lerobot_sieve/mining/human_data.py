"""The way back from a pool or a manifest to the human data itself, which neither of them holds."""

from dataclasses import dataclass
from pathlib import Path

from lerobot_sieve.dataset.reading.opening import HubId
from lerobot_sieve.dataset.recipes import Provenance
from lerobot_sieve.hands.corpora import open_corpus
from lerobot_sieve.hands.recordings import Corpus
from lerobot_sieve.support.errors import SieveError


@dataclass(frozen=True, kw_only=True)
class HumanData:
    provenance: Provenance
    camera: str | None  # The --camera that it was indexed with.
    human_root: Path | None  # The user's own copy, which comes before any other.
    indexed_at: Path | None  # Its folder when it was indexed, if that was on this machine.

    def open_if_present(self) -> Corpus | None:
        if self.human_root is not None:
            return open_corpus(self.human_root, camera=self.camera)
        repo_id = self.provenance.get("repo_id")
        if repo_id:
            return open_corpus(HubId(repo_id), self.provenance["commit"], self.camera)
        if self.indexed_at is not None and self.indexed_at.is_dir():
            return open_corpus(self.indexed_at, camera=self.camera)
        return None

    def open(self) -> Corpus:
        corpus = self.open_if_present()
        if corpus is not None:
            return corpus
        problem = "is needed"
        if self.indexed_at is not None:
            problem = f"is no longer at {self.indexed_at}"
        name = self.provenance["name"]
        raise SieveError(f"The human data, {name}, {problem}. Pass --human_root=FOLDER with your copy of it.")
