"""A query is a window of a robot episode in which a hand does something. A pause must not drive a match."""

from dataclasses import dataclass, replace

import numpy as np

from lerobot_sieve.hands.tracks import Tracks
from lerobot_sieve.mining.sketches import ACTIVE, summarise
from lerobot_sieve.mining.windows import STEPS, HandFrames, is_seen_throughout, packed


@dataclass(frozen=True, kw_only=True)
class Queries:
    frames: HandFrames  # Of all the robot episodes.
    starts: np.ndarray  # (queries,): in `frames`.
    episodes: np.ndarray  # (queries,): the position of each one's robot episode.
    steps: np.ndarray  # (queries,): where each starts in that episode.
    fingers: np.ndarray  # (queries, 2, 5): those of the hands that are active.
    sketches: np.ndarray  # (2, queries, SKETCH_WIDTH)
    pauses: int  # The windows that made no query.

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, chosen: np.ndarray) -> "Queries":
        return replace(
            self,
            starts=self.starts[chosen],
            episodes=self.episodes[chosen],
            steps=self.steps[chosen],
            fingers=self.fingers[chosen],
            sketches=self.sketches[:, chosen],
        )

    @staticmethod
    def joined(parts: list["Queries"]) -> "Queries":
        """Each part has frames of its own."""
        lengths = np.array([len(part.frames) for part in parts])
        first_frames = np.cumsum(lengths) - lengths
        left = np.concatenate([part.frames.sides[0] for part in parts])
        right = np.concatenate([part.frames.sides[1] for part in parts])
        return Queries(
            frames=HandFrames((left, right)),
            starts=np.concatenate([first + part.starts for first, part in zip(first_frames, parts, strict=True)]),
            episodes=np.concatenate([part.episodes for part in parts]),
            steps=np.concatenate([part.steps for part in parts]),
            fingers=np.concatenate([part.fingers for part in parts]),
            sketches=np.concatenate([part.sketches for part in parts], axis=1),
            pauses=sum(part.pauses for part in parts),
        )

    @staticmethod
    def of_episodes(by_episode: list["Queries"]) -> "Queries":
        """The queries of several robot episodes, from those of each."""
        episodes = np.repeat(np.arange(len(by_episode)), [len(part) for part in by_episode])
        return replace(Queries.joined(by_episode), episodes=episodes)


def queries_of(tracks: Tracks, stride: int) -> Queries:
    """Of one robot episode, every `stride` steps. `tracks` must be at RATE."""
    frames = packed(tracks)
    steps = np.arange(0, frames.shape[1] - STEPS, stride)
    summaries = summarise(frames, steps, is_seen_throughout(tracks.is_valid))
    is_hand_active = summaries.activity.T == ACTIVE
    fingers = is_hand_active[..., None] & tracks.fingers
    is_query = fingers.any(axis=(1, 2))
    every_window = Queries(
        frames=HandFrames((frames[0], frames[1])),
        starts=steps,
        episodes=np.zeros_like(steps),
        steps=steps,
        fingers=fingers,
        sketches=summaries.sketches,
        pauses=int((~is_query).sum()),
    )
    return every_window[is_query]
