"""The human windows that can be mined."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from lerobot_sieve.hands.recordings import Identity
from lerobot_sieve.mining.sketches import ACTIVE, UNSEEN
from lerobot_sieve.mining.windows import KEY_STRIDE, HandFrames, sides_of
from lerobot_sieve.support.arrays import runs


@dataclass(frozen=True, kw_only=True)
class Pool:
    """The episodes of a corpus, end to end.

    A key is a window that can be searched for. Episodes are padded so that key k starts at frame k * KEY_STRIDE.
    An episode is known by its position, and keeps that even once it has been removed.
    """

    # By frame.
    frames: HandFrames
    is_seen: np.ndarray  # (frames, 2): whether a whole window of that hand starts here.
    # By key.
    activity: np.ndarray  # (keys, 2)
    sketches: tuple[np.ndarray, np.ndarray]  # (keys, SKETCH_WIDTH) for each hand.
    # By episode.
    first_keys: np.ndarray  # (episodes + 1,)
    names: list[str]
    instructions: list[str]
    fps: np.ndarray
    lengths: np.ndarray  # In the source's own frames.
    window_counts: np.ndarray
    is_current: np.ndarray  # False where the episode has since been removed or replaced.
    identities: list[Identity]

    @cached_property
    def positions(self) -> dict[str, int]:
        """Of the current episodes, by name."""
        current = np.flatnonzero(self.is_current).tolist()
        return {self.names[position]: position for position in current}

    @cached_property
    def key_counts(self) -> np.ndarray:
        """(episodes,)"""
        return np.diff(self.first_keys)

    @cached_property
    def episode_of_key(self) -> np.ndarray:
        """(keys,)"""
        return np.repeat(np.arange(len(self.names), dtype=np.int32), self.key_counts)

    @property
    def window_count(self) -> int:
        """Of the current episodes, at every step and not only at the keys."""
        return int(self.window_counts[self.is_current].sum())

    def without(self, names: Iterable[str]) -> "Pool":
        dropped = [self.positions[name] for name in names]
        is_current = self.is_current.copy()
        is_current[dropped] = False
        return replace(self, is_current=is_current)

    def keys_of(self, episodes: np.ndarray) -> np.ndarray:
        """All the keys of these episodes, end to end."""
        return runs(self.first_keys[episodes], self.key_counts[episodes])

    def episode_of(self, starts: np.ndarray) -> np.ndarray:
        return self.episode_of_key[starts // KEY_STRIDE]

    def names_of(self, starts: np.ndarray) -> list[str]:
        """Of the distinct episodes that these windows lie in."""
        return [self.names[episode] for episode in np.unique(self.episode_of(starts))]

    def step_in_episode(self, starts: np.ndarray) -> np.ndarray:
        episode_starts = self.first_keys[self.episode_of(starts)] * KEY_STRIDE
        return starts - episode_starts

    def searchable(self, fingers: np.ndarray) -> np.ndarray:
        """(keys,): the current windows in which all the hands of these (2, 5) fingers are seen, and one is active."""
        by_hand = [self.activity[:, side] for side in sides_of(fingers)]
        are_all_seen = np.logical_and.reduce([activity != UNSEEN for activity in by_hand])
        is_any_active = np.logical_or.reduce([activity == ACTIVE for activity in by_hand])
        return are_all_seen & is_any_active & self.is_current[self.episode_of_key]
