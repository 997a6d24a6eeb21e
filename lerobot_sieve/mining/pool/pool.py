"""The human windows that can be mined."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from lerobot_sieve.hands.recordings import Identity
from lerobot_sieve.mining.windows import ACTIVE, AT_REST, KEY_STRIDE, HandFrames


@dataclass(frozen=True)
class Pool:
    """A key is a searchable window. Episodes are padded so that key k starts at frame k * KEY_STRIDE."""

    frames: HandFrames
    is_seen: np.ndarray  # (frames, 2): whether a whole window of that hand starts here.
    activity: np.ndarray  # (keys, 2)
    sketches: tuple[np.ndarray, np.ndarray]  # (keys, SKETCH_WIDTH) each.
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
        return {self.names[position]: position for position in np.flatnonzero(self.is_current).tolist()}

    def without(self, names: Iterable[str]) -> "Pool":
        is_current = self.is_current.copy()
        is_current[[self.positions[name] for name in names]] = False
        return replace(self, is_current=is_current)

    @cached_property
    def episode_of_key(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.names), dtype=np.int32), np.diff(self.first_keys))

    @property
    def window_count(self) -> int:
        return int(self.window_counts[self.is_current].sum())

    def episode_of(self, starts: np.ndarray) -> np.ndarray:
        return self.episode_of_key[starts // KEY_STRIDE]

    def step_in_episode(self, starts: np.ndarray) -> np.ndarray:
        return starts - self.first_keys[self.episode_of(starts)] * KEY_STRIDE

    def searchable(self, sides: np.ndarray) -> np.ndarray:
        """(keys,): windows in which all these hands are seen, and one of them does something."""
        activity = [self.activity[:, side] for side in np.flatnonzero(sides)]
        is_usable = np.logical_and.reduce([a >= AT_REST for a in activity]) & np.logical_or.reduce(
            [a == ACTIVE for a in activity]
        )
        return is_usable & self.is_current[self.episode_of_key]
