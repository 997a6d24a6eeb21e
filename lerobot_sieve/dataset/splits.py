"""The splits that a dataset declares, in meta/info.json or meta/splits.json."""

import json
import re
import sys
from collections import defaultdict
from collections.abc import Container

from lerobot_sieve.dataset.episodes import Dataset
from lerobot_sieve.dataset.features import words
from lerobot_sieve.dataset.joining.parts import every_part, has_several_sources, parts_of
from lerobot_sieve.support.errors import SieveError

SPLITS_FILE = "meta/splits.json"
HELD_OUT_WORDS = {"test", "testing", "val", "valid", "validation", "eval", "evaluation", "dev", "holdout", "heldout"}
EPISODE_RANGE = re.compile(r"\s*(\d{0,18})\s*:\s*(\d{0,18})\s*")
Splits = dict[str, Container[int]]


def held_out_episodes(dataset: Dataset) -> dict[int, str]:
    """The episodes that are set aside for testing or validation, each with its split's name."""
    held_out: dict[int, str] = {}
    for part in every_part(dataset):
        held_out |= {part.first_index + index: name for index, name in _held_out_of_one(part.dataset).items()}
    return held_out


def _held_out_of_one(dataset: Dataset) -> dict[int, str]:
    held_out: dict[int, str] = {}
    for splits in (_splits_in_info(dataset), _splits_in_file(dataset)):
        for name, members in splits.items():
            if words(name) & HELD_OUT_WORDS:
                held_out |= {episode.index: name for episode in dataset.listed if episode.index in members}
    is_all_held_out = len(held_out) == len(dataset.listed)  # Then the whole dataset is one split of a larger one.
    return {} if is_all_held_out else held_out


def renumbered_splits(kept: Dataset) -> dict[str, str | list[int]]:
    """For the subset's meta/info.json. Episodes keep their order, so a range is still a range."""
    if has_several_sources(kept):
        return _splits_of_several(kept)
    [part] = parts_of(kept)
    kept = part.dataset
    splits = _splits_in_info(kept)
    if len(splits) == 1 and not held_out_episodes(kept):  # A lone split is often stale, and means every episode.
        return {name: f"0:{len(kept.episodes)}" for name in splits}
    renumbered: dict[str, str | list[int]] = {}
    for name, members in splits.items():
        numbers = _new_numbers(kept, members)
        if numbers:
            renumbered[name] = f"{numbers[0]}:{numbers[-1] + 1}" if isinstance(members, range) else numbers
    return renumbered or {"train": f"0:{len(kept.episodes)}"}


def renumbered_splits_file(kept: Dataset) -> bytes | None:
    """The subset's meta/splits.json, if the source has one that lists episodes. Several sources get none."""
    splits = {} if has_several_sources(kept) else _splits_in_file(every_part(kept)[0].dataset)
    if not splits:
        return None
    return json.dumps({name: _new_numbers(kept, members) for name, members in splits.items()}).encode()


def _splits_of_several(kept: Dataset) -> dict[str, str | list[int]]:
    """Every episode that is not held out is for training. A split that is not one range is a list."""
    held_out = held_out_episodes(kept)
    numbers_in = defaultdict(list)
    for number, episode in enumerate(kept.episodes):
        numbers_in[held_out.get(episode.index, "train")].append(number)
    splits: dict[str, str | list[int]] = {}
    for name, numbers in numbers_in.items():
        is_range = numbers[-1] - numbers[0] == len(numbers) - 1
        splits[name] = f"{numbers[0]}:{numbers[-1] + 1}" if is_range else numbers
    return splits


def _new_numbers(kept: Dataset, members: Container[int]) -> list[int]:
    return [number for number, episode in enumerate(kept.episodes) if episode.index in members]


def _splits_in_info(dataset: Dataset) -> Splits:
    declared = dataset.info.get("splits")
    if not isinstance(declared, dict):
        return {}
    splits = {}
    for name, stated in declared.items():
        members = _members(stated)
        if members is not None:
            splits[name] = members
        elif words(name) & HELD_OUT_WORDS:
            raise SieveError(f'meta/info.json: the split {name} is {stated!r}. Give its episodes as in "40:50".')
    return splits


def _splits_in_file(dataset: Dataset) -> Splits:
    """A file in any other form is some tool's own, and is left out like the rest of those."""
    if SPLITS_FILE not in dataset.store.names:
        return {}
    try:
        stated = dataset.store.json(SPLITS_FILE)
    except SieveError:
        return {}
    splits = {name: _members(value) for name, value in stated.items()}
    return {name: members for name, members in splits.items() if members is not None}


def _members(stated: object) -> Container[int] | None:
    if isinstance(stated, list) and all(type(index) is int for index in stated):
        return frozenset(stated)
    bounds = EPISODE_RANGE.fullmatch(str(stated))
    if bounds:
        return range(int(bounds[1] or 0), int(bounds[2] or sys.maxsize))
    return None
