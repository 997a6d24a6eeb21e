"""Which episodes compete and which are held out, by the flags and the dataset's own splits."""

from dataclasses import dataclass
from functools import cached_property

from lerobot_sieve.dataset.episodes import Dataset
from lerobot_sieve.dataset.splits import held_out_episodes
from lerobot_sieve.selection.settings import SelectSettings
from lerobot_sieve.support.errors import SieveError, abridged


@dataclass(frozen=True, kw_only=True)
class Eligible:
    """The episodes that can be kept. Those of a test or validation split are all kept, and the others compete."""

    dataset: Dataset  # Both kinds.
    split_names: dict[int, str]  # By index, for every test or validation episode of the source.

    @cached_property
    def held_out(self) -> dict[int, str]:
        """By index, the split of each eligible episode that is in one."""
        indices = (episode.index for episode in self.dataset.episodes)
        return {index: self.split_names[index] for index in indices if index in self.split_names}

    @cached_property
    def competing(self) -> Dataset:
        episodes = [episode for episode in self.dataset.episodes if episode.index not in self.split_names]
        return self.dataset.with_episodes(episodes)


def eligible_episodes(source: Dataset, settings: SelectSettings) -> Eligible:
    """Excluded episodes are among them, so that excluding one changes nothing about the others."""
    check_overrides(source, settings)
    present = {episode.index for episode in source.episodes}
    _refuse_absent("--episodes", settings.episodes, present)
    indices = present if settings.candidates is None else set(settings.candidates)
    if indices <= settings.excluded:
        raise SieveError("--episodes and --exclude_episodes leave nothing to choose from.")

    split_names = held_out_episodes(source)
    if indices - settings.excluded <= split_names.keys():
        raise SieveError(
            "Only test or validation episodes are left, and those are kept whole. Add some to choose from."
        )
    return Eligible(dataset=source.only(indices), split_names=split_names)


def check_overrides(source: Dataset, settings: SelectSettings) -> None:
    present = {episode.index for episode in source.episodes}
    _refuse_absent("--exclude_episodes", settings.exclude_episodes, present)
    _refuse_absent("--include_episodes", settings.include_episodes, present)
    contradicted = sorted(settings.pinned & settings.excluded)
    if contradicted:
        raise SieveError(
            f"Episode {abridged(contradicted)} is in both --include_episodes and --exclude_episodes. Choose one."
        )


def _refuse_absent(flag: str, indices: list[int] | None, present: set[int]) -> None:
    absent = sorted(set(indices or ()) - present)
    if absent:
        raise SieveError(
            f"{flag}: there is no episode {abridged(absent)}. They run from {min(present)} to {max(present)}."
        )
