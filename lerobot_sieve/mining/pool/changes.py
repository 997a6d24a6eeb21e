"""Find which of a pool's episodes are still those of a corpus."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from lerobot_sieve.hands.recordings import Corpus, Identity, Recording
from lerobot_sieve.mining.pool.episode import is_stored_at
from lerobot_sieve.mining.pool.pool import Pool
from lerobot_sieve.support.progress import track
from lerobot_sieve.support.threads import thread_map

EPISODES_PER_CHECK = 32  # Enough to share the read of a data file, and few enough to keep every thread busy.


@dataclass(frozen=True)
class Survey:
    """What the corpus's listing says of the pool's current episodes, with no file read."""

    stamps: dict[str, str]  # Of every episode in the corpus that has a video.
    gone: list[str]
    in_doubt: list[str]  # Touched, copied or replaced. Only the content can tell which.


@dataclass(frozen=True)
class Comparison:
    same: dict[str, Identity]
    changed: list[str]


def filmed_stamps(corpus: Corpus) -> dict[str, str]:
    return {name: corpus.stamp(name) for name in corpus.names() if corpus.has_video(name)}


def survey(pool: Pool, corpus: Corpus) -> Survey:
    stamps = filmed_stamps(corpus)
    gone = []
    in_doubt = []
    for name, position in pool.positions.items():
        if name not in stamps:
            gone.append(name)
        elif not pool.identities[position].has_stamp(stamps[name]):
            in_doubt.append(name)
    return Survey(stamps, gone, in_doubt)


def compare(pool: Pool, corpus: Corpus, names: Sequence[str], stamps: Mapping[str, str]) -> Comparison:
    """Read these episodes of the corpus, and compare them with the pool's."""
    fingerprints = read_fingerprints(corpus, names)
    recorded = {name: pool.identities[pool.positions[name]].fingerprint for name in names}
    same = {name for name in fingerprints if fingerprints[name] == recorded[name]}
    same.update(_with_the_same_hands(pool, corpus, [name for name in fingerprints if not recorded[name]]))
    identities = {name: Identity(stamps[name], fingerprints[name]) for name in same}
    return Comparison(identities, [name for name in names if name not in same])


def read_fingerprints(corpus: Corpus, names: Sequence[str]) -> dict[str, str]:
    batches = [names[first : first + EPISODES_PER_CHECK] for first in range(0, len(names), EPISODES_PER_CHECK)]
    fingerprints: dict[str, str] = {}
    for found in track(thread_map(corpus.fingerprints, batches), "Checking the human data", len(batches)):
        fingerprints |= found
    return fingerprints


def _with_the_same_hands(pool: Pool, corpus: Corpus, names: list[str]) -> Iterator[str]:
    """Format 1 has no fingerprints, so its episodes are compared by what the pool holds of them."""
    for recording in track(corpus.read(names), "Comparing hands", len(names)):
        if isinstance(recording, Recording) and is_stored_at(pool, pool.positions[recording.name], recording):
            yield recording.name
