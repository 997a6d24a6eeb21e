"""Say in plain words why each episode is kept or dropped.

The report words the ranked episodes' reasons again as its slider moves, in report/assets/selection.js.
"""

import numpy as np

from lerobot_sieve.selection.decision import Decision
from lerobot_sieve.selection.ranking.nearest import nearest_kept
from lerobot_sieve.selection.ranking.ranking import NO_EPISODE
from lerobot_sieve.selection.verdicts import Assessment
from lerobot_sieve.support.arrays import place_in_group


def reasons(decision: Decision) -> dict[int, str]:
    """By index, for every episode of the source."""
    return unranked_reasons(decision) | _ranked_reasons(decision)


def unranked_reasons(decision: Decision) -> dict[int, str]:
    """By index, for the episodes that did not compete."""
    ranked = {episode.index for episode in decision.ranked.episodes}
    unranked = [episode.index for episode in decision.source.episodes if episode.index not in ranked]
    return {index: _why_unranked(index, decision) for index in unranked}


def _why_unranked(index: int, decision: Decision) -> str:
    if index in decision.held_out:
        return f"kept with the whole {decision.held_out[index]} split"
    if index in decision.ranked.broken:
        return f"broken: {decision.ranked.broken[index]}"
    if index in decision.settings.excluded:
        return "left out by --exclude_episodes"
    return "not in --episodes"


def _ranked_reasons(decision: Decision) -> dict[int, str]:
    indices = [episode.index for episode in decision.ranked.episodes]
    is_kept = (decision.ranking.ranks < decision.count).tolist()
    fixed = decision.ranking.fixed_reasons
    if decision.assessments:
        texts = _by_assessment(decision, is_kept)
    elif fixed is None:
        texts = _by_pattern(decision, is_kept)
    else:
        texts = [fixed.kept if kept else fixed.dropped for kept in is_kept]
    by_index = dict(zip(indices, texts, strict=True))
    for index in decision.settings.pinned & by_index.keys():
        by_index[index] = "kept by --include_episodes"
    return by_index


def _by_assessment(decision: Decision, is_kept: list[bool]) -> list[str]:
    texts = []
    for assessment, kept, nearest in zip(decision.assessments, is_kept, _nearest_kept_words(decision), strict=True):
        kept_text, dropped_text = reasons_of(assessment)
        is_sound = assessment.verdict is None and assessment.original is None
        texts.append(kept_text if kept else dropped_text + nearest * is_sound)
    return texts


def reasons_of(assessment: Assessment) -> tuple[str, str]:
    """If it is kept, and if it is dropped."""
    words = assessment.words
    if assessment.verdict is not None and not assessment.verdict.is_sure:
        return f"worth a look: it {words}", f"over budget, and worth a look: it {words}"
    if assessment.verdict is not None or assessment.original is not None:
        return f"kept to fill the budget, though it {words}", words
    return words, "redundant, though sound" if assessment.is_redundant else "over budget, though sound"


def _nearest_kept_words(decision: Decision) -> list[str]:
    episodes = decision.ranked.episodes
    nearest = nearest_kept(decision.ranking, decision.count).tolist()
    return ["" if at == NO_EPISODE else f"; the nearest kept is {episodes[at].index}" for at in nearest]


def _by_pattern(decision: Decision, is_kept: list[bool]) -> list[str]:
    ranking = decision.ranking
    buckets = ranking.buckets
    alike = np.bincount(buckets)[buckets]
    kept_alike = np.bincount(buckets, is_kept).astype(int)[buckets]
    earlier_alike = place_in_group(buckets, ranking.order)
    texts = []
    for at, nearest in enumerate(_nearest_kept_words(decision)):
        texts.append(
            _why_kept(earlier_alike[at] + 1, alike[at]) if is_kept[at] else _why_dropped(kept_alike[at]) + nearest
        )
    return texts


def _why_kept(pick: int, alike: int) -> str:
    if alike == 1:
        return "the only episode with its pattern"
    return f"pick {pick} of the {alike} episodes with its pattern"


def _why_dropped(kept_alike: int) -> str:
    if kept_alike == 0:
        return "over budget: no kept episode shares its pattern"
    if kept_alike == 1:
        return "redundant: 1 kept episode shares its pattern"
    return f"redundant: {kept_alike} kept episodes share its pattern"
