"""The dataset's own labels say that an episode failed.

The labels are tried in order, and the first that says anything of an episode decides: a field of the episode, a column
of success, one of rewards, and lerobot's scores. A label that is never true was not filled in, and says nothing.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from lerobot_sieve.dataset.columns import nulls_as_nan, to_numpy
from lerobot_sieve.dataset.episodes import Dataset
from lerobot_sieve.dataset.features import NUMERIC_DTYPES, words
from lerobot_sieve.dataset.joining.parts import parts_of
from lerobot_sieve.dataset.writing.scores import SCORE_FILE, scored_episodes
from lerobot_sieve.selection.tasks import task_numbers
from lerobot_sieve.support.arrays import members_of
from lerobot_sieve.support.errors import SieveError

SUCCESS_WORDS = {"success", "successful", "succeeded"}
FAILURE_WORDS = {"failure", "failed"}
OUTCOME_WORDS = {"outcome", "result", "status"}
TRUTH_OF_TEXT = dict.fromkeys([*SUCCESS_WORDS, "true", "yes"], 1.0) | dict.fromkeys([*FAILURE_WORDS, "fail"], 0.0)
TRUTH_OF_TEXT |= {"false": 0.0, "no": 0.0}
GOOD_QUANTILE = 0.8  # Of a task's best rewards or scores.
MAX_FAILED_SHARE = 0.5  # Of the way from the least value to a good one.


@dataclass(frozen=True, kw_only=True)
class Label:
    has_succeeded: np.ndarray  # (episodes,): 1 or 0, or NaN where it says nothing.
    wording: str  # Of a failure.


def labelled_outcomes(dataset: Dataset) -> tuple[dict[int, str], set[int]]:
    """By position, the words for each failure; and the successes. `dataset` is untrimmed, as a label can come late."""
    failures: dict[int, str] = {}
    successes: set[int] = set()
    first = 0
    for part in parts_of(dataset):  # Each source has labels of its own, and may have filled in none.
        own_failures, own_successes = _of_one_source(part.dataset)
        failures |= {first + at: wording for at, wording in own_failures.items()}
        successes |= {first + at for at in own_successes}
        first += len(part.dataset.episodes)
    return failures, successes


def _of_one_source(dataset: Dataset) -> tuple[dict[int, str], set[int]]:
    failures: dict[int, str] = {}
    successes: set[int] = set()
    for label in (*_of_fields(dataset), *_of_columns(dataset), *_of_scores(dataset)):
        if not (label.has_succeeded == 1).any():
            continue
        successes |= set(np.flatnonzero(label.has_succeeded == 1).tolist()) - failures.keys()
        for at in set(np.flatnonzero(label.has_succeeded == 0).tolist()) - successes:
            failures.setdefault(at, f"failed: {label.wording}")
    return failures, successes


def _of_fields(dataset: Dataset) -> Iterator[Label]:
    for name in dict.fromkeys(name for episode in dataset.episodes for name in episode.extras):
        said = words(name)
        values = [episode.extras.get(name) for episode in dataset.episodes]
        if said & OUTCOME_WORDS and not said & (SUCCESS_WORDS | FAILURE_WORDS):
            values = [value if isinstance(value, str) else None for value in values]  # A status of 0 can mean anything.
        elif not said & (SUCCESS_WORDS | FAILURE_WORDS):
            continue
        truths = np.array([_truth_of(value) for value in values])
        yield Label(has_succeeded=1 - truths if said & FAILURE_WORDS else truths, wording=f"its {name} says so")


def _truth_of(value: object) -> float:
    if isinstance(value, list) and len(value) == 1:
        [value] = value
    if isinstance(value, str):
        return TRUTH_OF_TEXT.get(value.strip().lower(), np.nan)
    return float(value) if isinstance(value, int | float) and value in (0, 1) else np.nan


def _of_columns(dataset: Dataset) -> Iterator[Label]:
    numbers = [name for name, feature in dataset.features.items() if feature.dtype.startswith(NUMERIC_DTYPES)]
    numbers = [name for name in numbers if dataset.features[name].width == 1]
    flags = [name for name in numbers if words(name) & SUCCESS_WORDS]
    rewards = [name for name in numbers if words(name) & {"reward", "rewards"} and name not in flags]
    if not flags and not rewards:
        return
    extremes: dict[str, list[tuple[float, float]]] = {name: [] for name in flags + rewards}
    recorded = dataset.with_episodes([episode.with_every_row() for episode in dataset.episodes])
    for episode, rows in recorded.rows(extremes):
        for name, of_episodes in extremes.items():
            column = rows[name] if name in rows.column_names else pa.nulls(episode.length)
            of_episodes.append(_extremes(np.asarray(nulls_as_nan(dataset.conformed(episode, name, column)), float)))
    for name in flags:
        _, best = np.transpose(extremes[name])
        yield Label(has_succeeded=np.where(np.isnan(best), np.nan, best >= 0.5), wording=f"{name} never turns true")
    for name in rewards:
        yield Label(has_succeeded=_reaches_enough(dataset, extremes[name]), wording=f"its {name} stays low")


def _of_scores(dataset: Dataset) -> Iterator[Label]:
    for file in sorted(filter(SCORE_FILE.fullmatch, dataset.store.names)):
        with suppress(SieveError):  # Writing names a file that no longer fits the dataset.
            table = dataset.store.table(file)
            owners = scored_episodes(table, dataset)
            rows_of = {int(owners[rows[0]]): rows for rows in members_of(owners) if len(rows)}
            for wanted in (SUCCESS_WORDS, {"progress"}):
                for name in [name for name in table.column_names if words(name) & wanted]:
                    values = to_numpy(table[name])
                    if values is not None:
                        extremes = [_extremes(values[rows_of.get(episode.index, [])]) for episode in dataset.episodes]
                        yield Label(has_succeeded=_reaches_enough(dataset, extremes), wording=f"its {name} stays low")


def _extremes(values: np.ndarray) -> tuple[float, float]:
    known = values[np.isfinite(values)]
    return (float(known.min()), float(known.max())) if known.size else (np.nan, np.nan)


def _reaches_enough(dataset: Dataset, extremes: list[tuple[float, float]]) -> np.ndarray:
    """Each task's rewards and scores can have a scale of their own."""
    least, best = np.transpose(extremes)
    has_succeeded = np.full(len(best), np.nan)
    for members in members_of(task_numbers(dataset)):
        known = members[np.isfinite(best[members])]
        if not len(known):
            continue
        floor = min(np.median(least[known]), best[known].min())
        good = np.quantile(best[known], GOOD_QUANTILE, method="higher")
        if good == floor:  # A sparse reward that few episodes earn.
            good = best[known].max()
        has_rise = good > np.median(least[known]) or len(np.unique(best[known])) == 2
        if good > floor and has_rise:
            has_succeeded[known] = best[known] - floor > MAX_FAILED_SHARE * (good - floor)
    return has_succeeded
