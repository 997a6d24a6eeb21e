"""What a pool stores of one recording."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from lerobot_sieve.hands.recordings import Identity, LeftOut, Recording
from lerobot_sieve.hands.tracks import tracks_of
from lerobot_sieve.mining.pool.pool import Pool
from lerobot_sieve.mining.windows import KEY_STRIDE, POSITION, RATE, SPAN, TIPS, is_seen_throughout, packed, summaries

# In stored units: 0.06 mm of a fingertip and 0.5 mm of a wrist. Rounding differs by one between machines.
SAME_HAND_TOLERANCE = 4


@dataclass(frozen=True)
class PoolEpisode:
    name: str
    instruction: str
    fps: float
    length: int
    identity: Identity
    arrays: dict[str, np.ndarray]


def pool_episode(recording: Recording, identity: Identity, removed: Counter[str]) -> PoolEpisode | LeftOut:
    """`removed` counts the frames that each filter takes out."""
    tracks = tracks_of(recording, RATE)
    removed.update(tracks.removed)
    is_seen = is_seen_throughout(tracks.is_valid & tracks.fingers.all(1))
    if len(is_seen) < SPAN:
        return LeftOut(recording.name, "shorter than a window")
    if not is_seen.any():
        return LeftOut(recording.name, "no hand is tracked for a whole window")
    frames = packed(tracks)
    activity, sketches = summaries(frames, np.arange(0, len(is_seen), KEY_STRIDE), is_seen)
    padding = np.minimum(np.arange(activity.shape[1] * KEY_STRIDE), len(is_seen) - 1)
    arrays = {
        "frames.left": frames[0, padding],
        "frames.right": frames[1, padding],
        "seen": is_seen[padding],
        "activity": activity.T,
        "sketches.left": sketches[0],
        "sketches.right": sketches[1],
    }
    length = len(recording.landmarks.points)
    return PoolEpisode(recording.name, recording.instruction, float(recording.fps), length, identity, arrays)


def is_stored_at(pool: Pool, position: int, recording: Recording) -> bool:
    """Whether the pool's episode at this position has the recording's instruction and hands."""
    episode = pool_episode(recording, Identity(), Counter())
    if isinstance(episode, LeftOut):
        return False
    listed = (pool.instructions[position], pool.fps[position], pool.lengths[position])
    if listed != (episode.instruction, episode.fps, episode.length):
        return False
    rows = slice(pool.first_keys[position] * KEY_STRIDE, pool.first_keys[position + 1] * KEY_STRIDE)
    for stored, name in zip(pool.frames.sides, ("frames.left", "frames.right"), strict=True):
        gaps = np.abs(stored[rows].astype(int) - episode.arrays[name])
        if max(gaps[:, TIPS].max(), gaps[:, POSITION].max()) > SAME_HAND_TOLERANCE:
            return False
    return True
