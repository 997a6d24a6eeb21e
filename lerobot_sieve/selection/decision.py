"""What `select` decided. The table, the report and the written dataset are all made from this."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress
from typing import TYPE_CHECKING

import numpy as np

from lerobot_sieve.dataset.episodes import Dataset
from lerobot_sieve.dataset.takes import Take
from lerobot_sieve.dataset.writing.layouts import LAYOUTS
from lerobot_sieve.selection.budget import Budgeting
from lerobot_sieve.selection.choices import Choices, choices_in
from lerobot_sieve.selection.eligibility import SetAside
from lerobot_sieve.selection.like.likeness import Likeness
from lerobot_sieve.selection.ranking.ranking import Ranking
from lerobot_sieve.selection.settings import SelectSettings
from lerobot_sieve.selection.trimming.trim import Trimming
from lerobot_sieve.selection.verdicts import Assessment, assessments

if TYPE_CHECKING:
    from lerobot_sieve.selection.describing import Description


@dataclass(frozen=True, kw_only=True, repr=False)
class Decision:
    source: Dataset  # Every episode, as the metadata lists it.
    eligible: Dataset  # Those that competed or are held out, as far as they were inspected together.
    ranked: Dataset  # Those that competed. Its `broken` also names the held-out episodes that were skipped.
    splits: dict[int, str]  # By index, the test or validation split of each eligible episode that is in one.
    set_aside: Mapping[int, SetAside] = field(default_factory=dict)  # By index.
    trimming: Trimming  # Of the ranked episodes.
    description: "Description | None"  # Of the ranked episodes. The baselines have none.
    ranking: Ranking
    likeness: Likeness | None = None  # With --like.
    settings: SelectSettings
    format: str = "v3.0"  # In which it is to be written. That settles how closely a video can be trimmed.

    @cached_property
    def choices(self) -> Choices:
        return choices_in(self.source, self.settings)

    @cached_property
    def budgeting(self) -> Budgeting:
        return Budgeting(settings=self.settings, choices=self.choices, trimming=self.trimming, ranking=self.ranking)

    @property
    def is_kept(self) -> np.ndarray:
        """(ranked episodes,)"""
        return self.budgeting.is_kept

    @cached_property
    def kept_splits(self) -> dict[int, str]:
        """By index, the split of each episode that is kept without competing."""
        return {index: split for index, split in self.splits.items() if index not in self.choices.excluded}

    @cached_property
    def indices(self) -> list[int]:
        """Of the episodes that are kept, ascending. A held-out split is among them."""
        chosen = [episode.index for episode in compress(self.ranked.episodes, self.is_kept)]
        return sorted([*chosen, *self.kept_splits])

    @cached_property
    def takes(self) -> dict[int, Take]:
        """By index, for every episode of the source: what is written of it, if it is kept."""
        can_spare_frames = LAYOUTS[self.format].can_spare_frames
        episodes = updated(self.source, self.ranked).episodes
        return {episode.index: self.trimming.fitted(episode, can_spare_frames) for episode in episodes}

    @cached_property
    def assessments(self) -> list[Assessment]:
        """Of the ranked episodes, if the method judges them."""
        return assessments(self.ranking, self.trimming, self.likeness) if self.ranking.is_judged else []

    @property
    def duplicates(self) -> dict[int, int]:
        """By index, for each episode that another source has too: the index of the one that stands for it."""
        return {index: aside.original for index, aside in self.set_aside.items() if aside.original is not None}

    @property
    def kept_takes(self) -> list[Take]:
        return [self.takes[index] for index in self.indices]


def updated(dataset: Dataset, inspected: Dataset) -> Dataset:
    """The same episodes, with the true lengths and tasks of those that have been inspected."""
    by_index = {episode.index: episode for episode in inspected.episodes}
    return dataset.with_episodes([by_index.get(episode.index, episode) for episode in dataset.episodes])
