"""Say in plain words why each episode is kept or dropped.

The report words the ranked episodes' reasons again as its slider moves, in report/assets/selection/reasons.js.
"""

import numpy as np

from lerobot_sieve.selection.decision import Decision
from lerobot_sieve.selection.ranking.nearest import nearest_kept
from lerobot_sieve.selection.ranking.ranking import NO_EPISODE
from lerobot_sieve.selection.verdicts import Assessment
from lerobot_sieve.support.arrays import place_in_group

PINNED = "kept by --include_episodes"
EXCLUDED = "left out by --exclude_episodes"


def reasons(decision: Decision) -> dict[int, str]:
    """By index, for every episode of the source."""
    by_index = _ranked_reasons(decision)
    for index in decision.takes.keys() - by_index.keys():
        is_overruled = index in decision.choices.excluded and index not in decision.ranked.broken
        by_index[index] = EXCLUDED if is_overruled else why_unranked(index, decision)
    return by_index


def why_unranked(index: int, decision: Decision) -> str:
    if index in decision.splits:
        return f"kept with the whole {decision.splits[index]} split"
    if index in decision.ranked.broken:
        return f"broken: {decision.ranked.broken[index]}"
    if index in decision.set_aside:
        return decision.set_aside[index].reason
    return "not in --episodes"


def _ranked_reasons(decision: Decision) -> dict[int, str]:
    indices = [episode.index for episode in decision.ranked.episodes]
    is_kept = decision.is_kept.tolist()
    fixed = decision.ranking.fixed_reasons
    if decision.assessments:
        texts = _by_assessment(decision, is_kept)
    elif fixed is None:
        texts = _by_pattern(decision, is_kept)
    else:
        texts = [fixed.kept if kept else fixed.dropped for kept in is_kept]
    for at, index in enumerate(indices):
        if index in decision.choices.pinned:
            texts[at] = _overruled(PINNED, decision, at)
        elif index in decision.choices.excluded:
            texts[at] = _overruled(EXCLUDED, decision, at)
    return dict(zip(indices, texts, strict=True))


def _overruled(cause: str, decision: Decision, at: int) -> str:
    """What was found stays beside what the user decided."""
    if not decision.assessments:
        return cause
    assessment = decision.assessments[at]
    subject = "it is" if assessment.is_sound else "it"
    return f"{cause}; {subject} {assessment.words}"


def _by_assessment(decision: Decision, is_kept: list[bool]) -> list[str]:
    texts = []
    rows = zip(decision.assessments, is_kept, decision.ranking.is_wanted, _nearest_kept_words(decision), strict=True)
    for assessment, kept, is_match, nearest in rows:
        kept_text, dropped_text = _reasons_of(assessment)
        if decision.likeness is not None and assessment.is_sound:
            dropped_text = f"over budget, though {kept_text}" if is_match else kept_text
        texts.append(kept_text if kept else dropped_text + nearest * assessment.is_sound)
    return texts


def _reasons_of(assessment: Assessment) -> tuple[str, str]:
    """If it is kept, and if it is dropped."""
    words = assessment.words
    if assessment.verdict is not None and not assessment.verdict.is_sure:
        return f"worth a look: it {words}", f"over budget, and worth a look: it {words}"
    if assessment.verdict is not None or assessment.original is not None:
        return f"kept to fill the budget, though it {words}", words
    return words, "redundant, though sound" if assessment.is_redundant else "over budget, though sound"


def _nearest_kept_words(decision: Decision) -> list[str]:
    labels = decision.ranked.labels(episode.index for episode in decision.ranked.episodes)
    nearest = nearest_kept(decision.ranking, decision.is_kept).tolist()
    return ["" if at == NO_EPISODE else f"; the nearest kept is {labels[at]}" for at in nearest]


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
