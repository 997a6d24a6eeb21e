"""What --like found."""

from dataclasses import dataclass

import numpy as np

from lerobot_sieve.dataset.episodes import Dataset
from lerobot_sieve.selection.trimming.trim import Trimming


@dataclass(frozen=True, kw_only=True)
class Behaviour:
    """Episodes of the target that have one task and match one another, directly or through others."""

    task: str
    episodes: list[int]  # By their index in the target.
    match_count: int  # Of the sources' episodes that have no fault, and are neither copies nor the target's own.


@dataclass(frozen=True, kw_only=True)
class Likeness:
    """Each array has an entry for each of the ranked episodes."""

    target: Trimming
    as_opened: Dataset  # The target, before anything was left out of it.
    respects: list[str]  # Those of "look", "motion" and "instruction" that could be compared.
    nearest: np.ndarray  # The position, in the target, of the episode that each is most like.
    distances: np.ndarray  # To that one. It is about 1 between one of the target's episodes and its nearest.
    is_match: np.ndarray
    is_own: np.ndarray  # Whether it is itself an episode of the target, which is then a source too.
    behaviours: list[Behaviour]

    @property
    def name(self) -> str:
        return self.as_opened.store.origin.name

    @property
    def nearest_indices(self) -> np.ndarray:
        return np.array([episode.index for episode in self.target.whole.episodes])[self.nearest]
