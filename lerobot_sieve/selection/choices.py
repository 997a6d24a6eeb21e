"""Find the episodes that --episodes, --include_episodes and --exclude_episodes name.

An entry is a number, or a range such as 10-19, which includes its end. With several sources it starts with one's name,
as in monday:3 and monday:10-19, and the name alone stands for all that source's episodes.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from lerobot_sieve.dataset.episodes import Dataset, Label
from lerobot_sieve.dataset.joining.parts import Part, parts_of
from lerobot_sieve.selection.settings import SelectSettings
from lerobot_sieve.support.errors import SieveError, abridged, unknown_name

NUMBERS = re.compile(r"\s*(?P<first>-?\d{1,18})\s*(-\s*(?P<last>\d{1,18})\s*)?")


@dataclass(frozen=True, kw_only=True)
class Choices:
    """By index."""

    candidates: set[int]  # To choose among. A pin brings in one that --episodes lacks.
    pinned: set[int]
    excluded: set[int]


def choices_in(source: Dataset, settings: SelectSettings) -> Choices:
    finder = _Finder(source)
    excluded = finder.indices("--exclude_episodes", settings.exclude_episodes)
    pinned = finder.indices("--include_episodes", settings.include_episodes)
    if pinned & excluded:
        contradicted = abridged(source.labels(sorted(pinned & excluded)))
        raise SieveError(f"Episode {contradicted} is in both --include_episodes and --exclude_episodes. Choose one.")
    if settings.episodes is None:
        candidates = {episode.index for episode in source.episodes}
    else:
        candidates = finder.indices("--episodes", settings.episodes) | pinned
    return Choices(candidates=candidates, pinned=pinned, excluded=excluded)


class _Finder:
    def __init__(self, source: Dataset) -> None:
        self._parts = {part.name: part for part in parts_of(source)}
        self._present = {name: sorted(one.index for one in part.dataset.episodes) for name, part in self._parts.items()}

    def indices(self, flag: str, entries: Sequence[Label] | None) -> set[int]:
        found: set[int] = set()
        for entry in entries or ():
            part, numbers = self._split(flag, str(entry))
            found.update(part.first_index + index for index in self._own_indices(flag, part, numbers))
        return found

    def _split(self, flag: str, entry: str) -> tuple[Part, re.Match[str] | None]:
        """The source, and the numbers if there are any."""
        first_part = next(iter(self._parts.values()))
        bare_numbers = NUMBERS.fullmatch(entry)
        if bare_numbers and len(self._parts) == 1:
            return first_part, bare_numbers
        if whole_source := self._part_called(entry):
            return whole_source, None
        if bare_numbers:
            raise SieveError(f"{flag}: {entry} could be of any source. Name it too, as in {first_part.name}:{entry}.")
        name, _, last_word = entry.rpartition(":")
        numbers = NUMBERS.fullmatch(last_word)
        part = self._part_called(name)
        if part is None and len(self._parts) > 1:
            raise unknown_name(f"source in {flag}", name if numbers else entry, self._parts)
        if part is None or numbers is None:
            raise SieveError(f"{flag} takes a list such as [1,2,10-19], not {entry!r}.")
        return part, numbers

    def _part_called(self, name: str) -> Part | None:
        """The owner may be left off a Hub id, if no other source is then called the same."""
        if name in self._parts:
            return self._parts[name]
        bare = PurePosixPath(name).name
        alike = [part for own, part in self._parts.items() if PurePosixPath(own).name == bare and bare in (own, name)]
        return alike[0] if len(alike) == 1 else None

    def _own_indices(self, flag: str, part: Part, numbers: re.Match[str] | None) -> list[int]:
        """A range may span episodes that have been deleted, but may not reach past either end."""
        present = self._present[part.name]
        if numbers is None:
            return present
        first = int(numbers["first"])
        last = int(numbers["last"] or first)
        within = present[bisect_left(present, first) : bisect_right(present, last)]
        if not within or first < present[0] or last > present[-1]:
            where = f" in {part.name}" if len(self._parts) > 1 else ""
            absent = numbers[0].strip()
            raise SieveError(
                f"{flag}: there is no episode {absent}{where}. They run from {present[0]} to {present[-1]}."
            )
        return within
