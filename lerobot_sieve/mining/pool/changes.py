"""Find which of a pool's episodes are still those of a corpus.

An episode's stamp costs no read, and changes whenever the episode can have. Its fingerprint is a hash of its content,
and is computed only where the stamp leaves a doubt.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from lerobot_sieve.hands.recordings import Corpus, Identity, LeftOut, Recording
from lerobot_sieve.hands.tracks import tracks_of
from lerobot_sieve.mining.pool.episode import pool_episode
from lerobot_sieve.mining.pool.pool import Pool
from lerobot_sieve.mining.windows import KEY_STRIDE, POSITION, RATE, TIPS
from lerobot_sieve.support.progress import track
from lerobot_sieve.support.threads import thread_map

EPISODES_PER_CHECK = 32  # Enough to share the read of a data file, and few enough to keep every thread busy.
# In stored units: 0.06 mm of a fingertip and 0.5 mm of a wrist. Rounding differs by one between machines.
SAME_HAND_TOLERANCE = 4


@dataclass(frozen=True, kw_only=True)
class Survey:
    """What the corpus's listing says of the pool's current episodes, with no file read."""

    stamps: dict[str, str]  # Of every episode in the corpus that has a video.
    gone: list[str]
    in_doubt: list[str]  # Touched, copied or replaced. Only the content can tell which.


@dataclass(frozen=True, kw_only=True)
class Comparison:
    same: dict[str, Identity]  # As they are now, by name.
    changed: list[str]


def filmed_stamps(corpus: Corpus) -> dict[str, str]:
    """The stamp of every episode that has a video, by name."""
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
    return Survey(stamps=stamps, gone=gone, in_doubt=in_doubt)


def compare_content(pool: Pool, corpus: Corpus, names: Sequence[str], stamps: Mapping[str, str]) -> Comparison:
    """Read these episodes of the corpus, and compare them with the pool's. An unreadable one has changed."""
    recorded = {name: pool.identities[pool.positions[name]].fingerprint for name in names}
    fingerprints = read_fingerprints(corpus, recorded)
    same_names = []
    without_fingerprint = []
    for name, fingerprint in fingerprints.items():
        if not recorded[name]:
            without_fingerprint.append(name)
        elif fingerprint == recorded[name]:
            same_names.append(name)
    same_names.extend(_with_the_same_hands(pool, corpus, without_fingerprint))

    same = {name: Identity(stamps[name], fingerprints[name]) for name in same_names}
    changed = [name for name in names if name not in same]
    return Comparison(same=same, changed=changed)


def read_fingerprints(corpus: Corpus, recorded: Mapping[str, str]) -> dict[str, str]:
    """By name, to compare with those that were recorded. An episode that cannot be read has none."""
    entries = list(recorded.items())
    firsts = range(0, len(entries), EPISODES_PER_CHECK)
    batches = [dict(entries[first : first + EPISODES_PER_CHECK]) for first in firsts]
    fingerprints: dict[str, str] = {}
    for found in track(thread_map(corpus.fingerprints, batches), "Checking the human data", len(batches)):
        fingerprints.update(found)
    return fingerprints


def _with_the_same_hands(pool: Pool, corpus: Corpus, names: list[str]) -> Iterator[str]:
    """Format 1 has no fingerprints, so its episodes are compared by what the pool holds of them."""
    for recording in track(corpus.read(names), "Comparing hands", len(names)):
        if isinstance(recording, Recording) and _is_in_pool(pool, recording):
            yield recording.name


def _is_in_pool(pool: Pool, recording: Recording) -> bool:
    """Whether the pool's episode of this name has the recording's instruction, rate, length and hands."""
    episode = pool_episode(recording, tracks_of(recording, RATE), Identity())  # Format 1 followed the body.
    if isinstance(episode, LeftOut):
        return False
    position = pool.positions[recording.name]
    listed = (pool.instructions[position], pool.fps[position], pool.lengths[position])
    if listed != (episode.instruction, episode.fps, episode.length):
        return False
    rows = slice(pool.first_keys[position] * KEY_STRIDE, pool.first_keys[position + 1] * KEY_STRIDE)
    for stored, name in zip(pool.frames.sides, ("frames.left", "frames.right"), strict=True):
        gaps = np.abs(stored[rows].astype(int) - episode.arrays[name])
        if max(gaps[:, TIPS].max(), gaps[:, POSITION].max()) > SAME_HAND_TOLERANCE:
            return False
    return True
