"""What a pool stores of one recording."""

from dataclasses import dataclass

import numpy as np

from lerobot_sieve.hands.recordings import Identity, LeftOut, Recording
from lerobot_sieve.hands.tracks import Tracks
from lerobot_sieve.mining.sketches import summarise
from lerobot_sieve.mining.windows import KEY_STRIDE, SPAN, is_seen_throughout, packed


@dataclass(frozen=True, kw_only=True)
class PoolEpisode:
    name: str
    instruction: str
    fps: float
    length: int  # In the source's own frames.
    identity: Identity
    arrays: dict[str, np.ndarray]  # What it adds to each of ARRAY_FILES in files.py, by name.


def pool_episode(recording: Recording, tracks: Tracks, identity: Identity) -> PoolEpisode | LeftOut:
    """`tracks` are the recording's, at RATE."""
    has_every_finger = tracks.fingers.all(1)
    is_seen = is_seen_throughout(tracks.is_valid & has_every_finger)
    frame_count = len(is_seen)
    if frame_count < SPAN:
        return LeftOut(recording.name, "shorter than a window")
    if not is_seen.any():
        return LeftOut(recording.name, "no hand is tracked for a whole window")

    frames = packed(tracks)
    key_starts = np.arange(0, frame_count, KEY_STRIDE)
    summaries = summarise(frames, key_starts, is_seen)
    padded = np.arange(len(key_starts) * KEY_STRIDE).clip(max=frame_count - 1)  # The last frame fills the last key.
    arrays = {
        "frames.left": frames[0, padded],
        "frames.right": frames[1, padded],
        "seen": is_seen[padded],
        "activity": summaries.activity.T,
        "sketches.left": summaries.sketches[0],
        "sketches.right": summaries.sketches[1],
    }
    return PoolEpisode(
        name=recording.name,
        instruction=recording.instruction,
        fps=float(recording.fps),
        length=len(recording.landmarks.points),
        identity=identity,
        arrays=arrays,
    )
