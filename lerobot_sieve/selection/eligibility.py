"""Which episodes compete and which are held out, by the flags and the dataset's own splits."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from lerobot_sieve.dataset.episodes import Dataset
from lerobot_sieve.dataset.splits import held_out_episodes
from lerobot_sieve.selection.choices import Choices, choices_in
from lerobot_sieve.selection.settings import SelectSettings
from lerobot_sieve.support.errors import SieveError


@dataclass(frozen=True, kw_only=True)
class SetAside:
    """Why an episode that the flags allow can never be kept."""

    reason: str  # It completes "The episode is".
    original: int | None = None  # The index of the one in another source that it repeats, if that is why.


@dataclass(frozen=True, kw_only=True)
class Eligible:
    """The episodes that can be kept. Those of a test or validation split are all kept, and the others compete."""

    dataset: Dataset  # Both kinds.
    choices: Choices
    split_names: dict[int, str]  # By index, for every test or validation episode of the source.
    set_aside: Mapping[int, SetAside] = field(default_factory=dict)  # By index.

    @cached_property
    def held_out(self) -> dict[int, str]:
        """By index, the split of each eligible episode that is in one."""
        indices = (episode.index for episode in self.dataset.episodes)
        return {index: self.split_names[index] for index in indices if index in self.split_names}

    @cached_property
    def competing(self) -> Dataset:
        episodes = [episode for episode in self.dataset.episodes if episode.index not in self.split_names]
        return self.dataset.with_episodes(episodes)

    def without(self, set_aside: Mapping[int, SetAside]) -> "Eligible":
        pinned = min(self.choices.pinned & set_aside.keys(), default=None)
        if pinned is not None:
            label = self.dataset.label(pinned)
            raise SieveError(
                f"--include_episodes: episode {label} is {set_aside[pinned].reason}. Take it off the list."
            )
        remaining = [episode for episode in self.dataset.episodes if episode.index not in set_aside]
        return replace(self, dataset=self.dataset.with_episodes(remaining), set_aside={**self.set_aside, **set_aside})

    def without_held_out(self) -> "Eligible":
        """For --like, where another dataset's test split is neither a match nor a test."""
        reasons = {index: f"in the {split} split, which --like leaves out" for index, split in self.held_out.items()}
        return self.without({index: SetAside(reason=reason) for index, reason in reasons.items()})


def eligible_episodes(source: Dataset, settings: SelectSettings) -> Eligible:
    """Excluded episodes are among them, so that excluding one changes nothing about the others."""
    choices = choices_in(source, settings)
    allowed = choices.candidates - choices.excluded
    if not allowed:
        raise SieveError("--episodes and --exclude_episodes leave nothing to choose from.")
    split_names = held_out_episodes(source)
    if allowed <= split_names.keys():
        raise SieveError(
            "Only test or validation episodes are left, and those are kept whole. Add some to choose from."
        )
    return Eligible(dataset=source.only(choices.candidates), choices=choices, split_names=split_names)
