"""Make what is tied to an episode's time follow a cut: the marks of its ends, its language, and its subtasks."""

import re

import numpy as np
import pyarrow as pa

from lerobot_sieve.dataset.features import NUMERIC_DTYPES, Feature, words
from lerobot_sieve.dataset.language import EVENTS, PERSISTENT, retimed_events, retimed_persistent
from lerobot_sieve.dataset.takes import Take
from lerobot_sieve.support.json_types import JsonObject

END_FLAG_WORDS = {"done", "success", "successful", "terminal", "terminated", "truncated", "timeout"}
END_FLAG_NAMES = ("is_last", "last")
START_FLAG_NAMES = ("is_first", "first")
PAYOFF_WORDS = {"reward", "rewards", "discount"}
# Such as SARM's `sparse_subtask_start_frames`, and the `end_frame` of each entry of AgiBot's `action_config`.
BOUND_FIELD = re.compile(r"(?:^|[._])(?:start|end)_(?P<unit>frame|time)s?$")
LATE_BOUND_SECONDS = 1  # Annotators round an episode's end up. A later time than this is on some other clock.


def is_tied_to_time(name: str, feature: Feature) -> bool:
    """Whether a column needs `retimed_column`, where for any other it is enough to drop the rows."""
    if name in (PERSISTENT, EVENTS):
        return True
    is_one_number = feature.dtype.startswith(NUMERIC_DTYPES) and feature.width == 1
    return is_one_number and (_is_end_flag(name) or _is_start_flag(name) or bool(words(name) & PAYOFF_WORDS))


def retimed_column(name: str, recorded: np.ndarray | pa.Array, take: Take, fps: float) -> np.ndarray | pa.Array:
    """`recorded` has every row of the episode, even a last one that has no frame."""
    if name == PERSISTENT:
        return retimed_persistent(recorded, take.positions, fps)
    if name == EVENTS:
        return retimed_events(recorded, take.positions)
    kept = take.kept(recorded).copy()
    from_last_kept = recorded[take.stretches[-1].stop - 1 :]
    if _is_start_flag(name):
        kept[0] = recorded[0]
    elif _is_end_flag(name):
        kept[-1] = _outcome(kept, from_last_kept, usual=0)
    elif len(np.unique(kept[:-1])) == 1:  # A dense reward belongs to its own row, but a sparse one marks the end.
        kept[-1] = _outcome(kept, from_last_kept, usual=kept[0])
    return kept


def retimed_extras(extras: JsonObject, take: Take, fps: float) -> JsonObject:
    """An episode's own fields, with each listed start or end moved to where that moment now is."""
    return {key: _retimed_field(key, value, take, fps, is_listed=False) for key, value in extras.items()}


def _is_end_flag(name: str) -> bool:
    return name.rpartition(".")[2] in END_FLAG_NAMES or bool(words(name) & END_FLAG_WORDS)


def _is_start_flag(name: str) -> bool:
    return name.rpartition(".")[2] in START_FLAG_NAMES


def _outcome(kept: np.ndarray, from_last_kept: np.ndarray, usual: np.ndarray | int) -> np.ndarray:
    """The value for the last kept row: the episode's last, unless that would lose the only mark that it has."""
    marks = np.flatnonzero(np.ma.filled(from_last_kept != usual, False))
    is_marked_earlier = np.ma.filled(kept[:-1] != usual, False).any()
    if len(marks) and not is_marked_earlier:
        return from_last_kept[marks[-1]]
    return from_last_kept[-1]


def _retimed_field(key: str, value: object, take: Take, fps: float, is_listed: bool) -> object:
    """A bound that is in no list says where the episode itself came from, and stays."""
    if isinstance(value, list):
        return [_retimed_field(key, item, take, fps, is_listed=True) for item in value]
    if isinstance(value, dict):
        return {name: _retimed_field(name, item, take, fps, is_listed) for name, item in value.items()}
    bound = BOUND_FIELD.search(key)
    if not bound or not is_listed or not isinstance(value, int | float):
        return value
    is_time = bound["unit"] == "time"
    frame = value * fps if is_time else value
    if not 0 <= frame <= take.episode.length + LATE_BOUND_SECONDS * fps:
        return value
    new_frame = _moved(frame, take)
    return new_frame / fps if is_time else type(value)(new_frame)


def _moved(frame: float, take: Take) -> float:
    """A bound that named one of the episode's frames still does, since ends are inclusive in some annotations."""
    kept_before = sum(min(max(frame - stretch.start, 0), len(stretch)) for stretch in take.stretches)
    return min(kept_before, take.length - 1) if frame < take.episode.length else kept_before
