"""What `select` decided. The table, the report and the written dataset are all made from this."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from lerobot_sieve.dataset.episodes import Dataset
from lerobot_sieve.selection.ranking.ranking import Ranking
from lerobot_sieve.selection.settings import SelectSettings

if TYPE_CHECKING:
    from lerobot_sieve.selection.describing import Description


@dataclass(frozen=True, kw_only=True, repr=False)
class Decision:
    source: Dataset  # Every episode, as the metadata lists it.
    eligible: Dataset  # Those that competed or are held out, as far as they were inspected together.
    ranked: Dataset  # Those that competed. Its `broken` also names the held-out episodes that were skipped.
    held_out: dict[int, str]  # By index, the split of each episode that is kept without competing.
    description: "Description | None"  # Of the ranked episodes. The baselines have none.
    ranking: Ranking
    settings: SelectSettings
    count: int  # How many from the top of the ranking are kept.

    @cached_property
    def episodes(self) -> list[int]:
        """The episodes that are kept, by their index in the source, ascending. A held-out split is among them."""
        within_budget = self.ranking.order[: self.count].tolist()
        chosen = [self.ranked.episodes[at].index for at in within_budget]
        return sorted([*chosen, *self.held_out])


def updated(dataset: Dataset, inspected: Dataset) -> Dataset:
    """The same episodes, with the true lengths and tasks of those that have been inspected."""
    by_index = {episode.index: episode for episode in inspected.episodes}
    return dataset.with_episodes([by_index.get(episode.index, episode) for episode in dataset.episodes])
