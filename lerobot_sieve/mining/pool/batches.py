"""Read episodes of a corpus into the form that a pool stores, a batch at a time, here or on Ray."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from lerobot_sieve.hands.recordings import Corpus, Identity, LeftOut
from lerobot_sieve.mining.pool.episode import PoolEpisode, pool_episode
from lerobot_sieve.mining.windows import tracks_to_match
from lerobot_sieve.support import engines
from lerobot_sieve.support.progress import track

# A pool grows a batch at a time, and lists each in a file of its own. The size changes no result, and was not tuned.
EPISODES_PER_BATCH = 128


@dataclass(frozen=True, kw_only=True)
class Batch:
    episodes: list[PoolEpisode]
    left_out: list[LeftOut]
    frames_removed: Counter[str]  # Frames of one hand, by the filter that removed them.


@dataclass(frozen=True)
class IndexJob:
    """An engine's job. An item is the stamps of one batch of episodes, by name."""

    corpus: Corpus
    uses_gpu: bool = False

    def load(self, stamps: dict[str, str]) -> dict[str, Identity]:
        """Only the hashing gains from threads: HDF5 takes one lock for every call."""
        fingerprints = self.corpus.fingerprints(dict.fromkeys(stamps, ""))
        return {name: Identity(stamp, fingerprints.get(name, "")) for name, stamp in stamps.items()}

    def compute(self, loaded: Iterator[dict[str, Identity]]) -> Iterator[Batch]:
        return map(self._batch, loaded)

    def _batch(self, identities: dict[str, Identity]) -> Batch:
        episodes = []
        left_out = []
        frames_removed = Counter[str]()
        for recording in self.corpus.read(identities):
            if isinstance(recording, LeftOut):
                left_out.append(recording)
                continue
            identity = identities[recording.name]
            if not identity.fingerprint:
                left_out.append(LeftOut(recording.name, "unreadable: its video cannot be opened"))
                continue
            tracks = tracks_to_match(recording)
            frames_removed.update(tracks.removed)
            episode = pool_episode(recording, tracks, identity)
            if isinstance(episode, LeftOut):
                left_out.append(episode)
            else:
                episodes.append(episode)
        return Batch(episodes=episodes, left_out=left_out, frames_removed=frames_removed)


def read_batches(corpus: Corpus, stamps: dict[str, str], engine: str) -> Iterator[Batch]:
    """`stamps` are those of the episodes to read, by name."""
    entries = list(stamps.items())
    firsts = range(0, len(entries), EPISODES_PER_BATCH)
    items = [dict(entries[first : first + EPISODES_PER_BATCH]) for first in firsts]
    batches = engines.run(IndexJob(corpus), items, engine)
    return track(batches, "Indexing batches", len(items))
