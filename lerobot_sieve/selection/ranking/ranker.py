"""What a ranker is, and what it is given. The rankers themselves are listed in rankers.py."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar, Protocol

import numpy as np

from lerobot_sieve.dataset.episodes import Dataset
from lerobot_sieve.selection.ranking.ranking import Ranking
from lerobot_sieve.selection.tasks import task_numbers

if TYPE_CHECKING:
    from lerobot_sieve.selection.describing import Description


@dataclass(frozen=True, kw_only=True)
class Candidates:
    """The episodes that compete, as trimming leaves them."""

    dataset: Dataset
    description: "Description | None"  # For a ranker that needs one.

    @cached_property
    def tasks(self) -> np.ndarray:
        return task_numbers(self.dataset)


class Ranker(Protocol):
    # Whether the episodes must first be cut into segments and described, which is the long work.
    needs_description: ClassVar[bool]

    def rank(self, candidates: Candidates) -> Ranking:
        """Put all the candidates in order, best first."""
