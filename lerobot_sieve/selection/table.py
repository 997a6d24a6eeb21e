"""The table of a selection, which is stored as meta/sieve/selection.parquet. `Selection.table` lists its columns."""

import numpy as np
import pyarrow as pa

from lerobot_sieve.dataset.columns import from_lists, from_numpy, from_texts, in_lists, table_of, with_nulls
from lerobot_sieve.dataset.episodes import Dataset
from lerobot_sieve.dataset.joining.parts import has_several_sources
from lerobot_sieve.dataset.takes import Take
from lerobot_sieve.selection.decision import Decision
from lerobot_sieve.selection.ranking.nearest import nearest_kept
from lerobot_sieve.selection.ranking.ranking import NO_EPISODE
from lerobot_sieve.selection.reasons import reasons

NUMBER_LISTS = pa.list_(pa.int64())


def selection_table(decision: Decision) -> pa.Table:
    source = decision.source
    ranking = decision.ranking
    takes = list(decision.takes.values())
    episodes = [take.episode for take in takes]
    indices = [episode.index for episode in episodes]
    ranked_indices = [episode.index for episode in decision.ranked.episodes]
    position_of = {index: at for at, index in enumerate(ranked_indices)}
    positions = np.array([position_of.get(index, NO_EPISODE) for index in indices])  # Of each row, in the ranking.

    is_kept = np.isin(indices, decision.indices)
    new_indices = np.where(is_kept, np.cumsum(is_kept) - 1, NO_EPISODE)
    nearest = np.where(positions == NO_EPISODE, NO_EPISODE, nearest_kept(ranking, decision.is_kept)[positions])
    reason_of = reasons(decision)
    originals = decision.duplicates
    for index, assessment in zip(ranked_indices, decision.assessments, strict=False):
        if assessment.original is not None:
            originals[index] = assessment.original
    columns = {
        "source_episode_index": np.array([source.own_index(episode) for episode in episodes]),
        "kept": is_kept,
        "episode_index": with_nulls(from_numpy(np.arange(is_kept.sum())), new_indices),
        "rank": with_nulls(from_numpy(ranking.ranks), positions),
        "task": from_texts([episode.task for episode in episodes]),
        "length": np.array([episode.length for episode in episodes]),
        "kept_frames": _kept_frames(takes, is_kept),
        **_segment_columns(decision, positions),
        "reason": from_texts([reason_of[index] for index in indices]),
        **_episode_columns(
            "nearest_kept", source, [None if at == NO_EPISODE else ranked_indices[at] for at in nearest]
        ),
        **_verdict_columns(decision, positions),
        **_episode_columns("copy_of", source, [originals.get(index) for index in indices]),
        "source": from_texts([episode.source for episode in episodes]),
    }
    scores = {"reliability": ranking.reliability, "novelty": ranking.novelty, "typicality": ranking.typicality}
    for name, values in scores.items():
        if values is not None:
            columns[name] = with_nulls(from_numpy(values), positions)
    if decision.likeness is not None:
        columns["target_episode_index"] = with_nulls(from_numpy(decision.likeness.nearest_indices), positions)
        columns["target_distance"] = with_nulls(from_numpy(decision.likeness.distances), positions)
    return table_of(columns)


def _episode_columns(name: str, source: Dataset, indices: list[int | None]) -> dict[str, pa.Array]:
    """A column that refers to other episodes. With several sources, a second says which source each is of."""
    place_of = {episode.index: at for at, episode in enumerate(source.episodes)}
    places = np.array([NO_EPISODE if index is None else place_of[index] for index in indices])
    own_indices = np.array([source.own_index(episode) for episode in source.episodes])
    columns = {name: with_nulls(from_numpy(own_indices), places)}
    if has_several_sources(source):
        columns[f"{name}_source"] = with_nulls(from_texts([episode.source for episode in source.episodes]), places)
    return columns


def _kept_frames(takes: list[Take], is_kept: np.ndarray) -> pa.Array:
    rows = [take.stretches if kept else () for take, kept in zip(takes, is_kept, strict=True)]
    bounds = [np.array([stretch.start, stretch.stop]) for stretches in rows for stretch in stretches]
    return in_lists(rows, from_lists(bounds))


def _verdict_columns(decision: Decision, positions: np.ndarray) -> dict[str, pa.Array]:
    verdicts = {at: one.verdict for at, one in enumerate(decision.assessments) if one.verdict is not None}
    levels = from_texts(["fault" if verdict.is_sure else "odd" for verdict in verdicts.values()])
    kinds = from_texts([verdict.kind for verdict in verdicts.values()])
    frames = [np.array([verdict.start, verdict.end]) for verdict in verdicts.values()]
    verdict_places = _places_among(list(verdicts), positions)
    return {
        "verdict": with_nulls(levels, verdict_places),
        "fault": with_nulls(kinds, verdict_places),
        "fault_frames": with_nulls(from_lists(frames) if frames else pa.nulls(0, NUMBER_LISTS), verdict_places),
    }


def _places_among(listed: list[int], positions: np.ndarray) -> np.ndarray:
    place_of = {position: place for place, position in enumerate(listed)}
    return np.array([place_of.get(position, NO_EPISODE) for position in positions.tolist()])


def _segment_columns(decision: Decision, positions: np.ndarray) -> dict[str, pa.Array]:
    if decision.description is None:
        nulls = pa.nulls(len(positions), NUMBER_LISTS)
        return {"cuts": nulls, "pattern": nulls}
    movement = decision.description.movement
    patterns = np.split(decision.ranking.primitives, movement.segment_starts[1:-1])
    takes = decision.trimming.takes
    source_cuts = [cuts + take.stretches[0].start for take, cuts in zip(takes, movement.cuts, strict=True)]
    return {
        "cuts": with_nulls(from_lists(source_cuts), positions),
        "pattern": with_nulls(from_lists(patterns), positions),
    }
