"""The action and the state that a robot's row and a human's both have."""

from dataclasses import dataclass

import numpy as np

from lerobot_sieve.dataset.mix_columns import ACTION, STATE
from lerobot_sieve.hands.shared_values import shared_action, shared_state
from lerobot_sieve.hands.tracks import Tracks


@dataclass(frozen=True, kw_only=True)
class SharedValues:
    action: np.ndarray  # (rows, 42) for two hands of five fingers.
    state: np.ndarray  # (rows, 48) likewise.

    @staticmethod
    def of(tracks: Tracks, fingers: np.ndarray) -> "SharedValues":
        """`tracks` must not be smoothed, since that would let a state see the frames after it."""
        return SharedValues(action=shared_action(tracks, fingers), state=shared_state(tracks, fingers))

    def __len__(self) -> int:
        return len(self.action)

    def __getitem__(self, rows: slice) -> "SharedValues":
        """A copy, so that a short clip does not keep its whole episode in memory."""
        return SharedValues(action=self.action[rows].copy(), state=self.state[rows].copy())

    @property
    def by_column(self) -> dict[str, np.ndarray]:
        return {ACTION: self.action, STATE: self.state}

    @property
    def is_finite(self) -> np.ndarray:
        """(rows,)"""
        return np.isfinite(self.action).all(1) & np.isfinite(self.state).all(1)
