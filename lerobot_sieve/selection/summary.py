"""A selection in a few lines, for the terminal and for a notebook."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from lerobot_sieve.dataset.episodes import Label
from lerobot_sieve.dataset.joining.parts import has_several_sources
from lerobot_sieve.selection.decision import Decision
from lerobot_sieve.selection.like.likeness import Likeness
from lerobot_sieve.selection.sources.gains import GAINS_LEGEND, gains_table
from lerobot_sieve.support.errors import abridged
from lerobot_sieve.support.text import one_line, text_table

# These three are a matter of looks.
NAMED_TASKS = 3
NAMED_SOURCES = 20
NAMED_BEHAVIOURS = 20
NOTICEABLE_SECONDS = 0.5


class TaskCount(NamedTuple):
    task: str
    kept: int
    recorded: int


def task_counts(decision: Decision) -> list[TaskCount]:
    """The largest task comes first."""
    recorded = Counter(take.episode.task for take in decision.takes.values())
    kept = Counter(take.episode.task for take in decision.kept_takes)
    return [TaskCount(task, kept[task], count) for task, count in recorded.most_common()]


def summary_lines(decision: Decision) -> Iterator[str]:
    yield from _verdicts(decision)
    yield from _sources(decision)
    frames = sum(take.episode.length for take in decision.takes.values())
    kept_frames = sum(take.length for take in decision.kept_takes)
    yield ""
    yield f"Kept {len(decision.indices)} of {len(decision.takes)} episodes, and {kept_frames:,} of {frames:,} frames."
    if decision.settings.trims:
        yield _trimmed(decision)
        yield from _spared_waits(decision)
        yield from _cost_of_format(decision)
    for split, count in Counter(decision.kept_splits.values()).items():
        yield f"The {split} split, {count} of those episodes, is kept whole and is not to be trained on."
    if decision.likeness is not None:
        yield from likeness_lines(decision.likeness, int(decision.ranking.is_wanted.sum()))
    elif decision.settings.is_auto:
        yield _advice(decision)


def likeness_lines(likeness: Likeness, match_count: int) -> Iterator[str]:
    respects = f"{', '.join(likeness.respects[:-1])} and {likeness.respects[-1]}"
    if match_count:
        yield f"{match_count:,} episodes without a fault match {likeness.name} in {respects}."
    else:
        yield f"Nothing matches {likeness.name} in {respects}. A budget keeps the nearest all the same."
    unmatched = [behaviour for behaviour in likeness.behaviours if not behaviour.match_count]
    if unmatched:
        yield "Nothing else matches these behaviours of the target:"
    for behaviour in unmatched[:NAMED_BEHAVIOURS]:
        yield f'  "{one_line(behaviour.task)}", as in its episode {abridged(behaviour.episodes)}'
    if len(unmatched) > NAMED_BEHAVIOURS:
        yield f"  and {len(unmatched) - NAMED_BEHAVIOURS:,} more"


def _sources(decision: Decision) -> Iterator[str]:
    if not has_several_sources(decision.source):
        return
    if decision.duplicates:
        labels = decision.source.labels(sorted(decision.duplicates))
        yield f"In two sources, and kept once: {len(labels):,} (episode {abridged(labels)})"
    header, *rows = gains_table(decision)
    yield ""
    yield from text_table([header, *rows[:NAMED_SOURCES]], numbers_from=1).splitlines()
    if len(rows) > NAMED_SOURCES:
        yield f"and {len(rows) - NAMED_SOURCES:,} more sources, which the report lists"
    if decision.assessments:
        yield GAINS_LEGEND


def _verdicts(decision: Decision) -> Iterator[str]:
    if not decision.assessments:
        return
    faults = defaultdict[str, list[Label]](list)  # By kind, as is the next.
    oddities = defaultdict[str, list[Label]](list)
    copies = []
    for episode, assessment in zip(decision.ranked.episodes, decision.assessments, strict=True):
        label = decision.ranked.label(episode.index)
        if assessment.verdict is not None:
            (faults if assessment.verdict.is_sure else oddities)[assessment.verdict.kind].append(label)
        elif assessment.original is not None:
            copies.append(label)
    yield ""
    yield from _by_kind("Faults", faults)
    if oddities:
        yield from _by_kind("Odd, and worth a look", oddities)
    if copies:
        yield f"Copies: {len(copies):,} (episode {abridged(copies)})"


def _by_kind(heading: str, episodes_of: dict[str, list[Label]]) -> Iterator[str]:
    total = sum(map(len, episodes_of.values()))
    yield f"{heading}: {total:,}" if total else f"{heading}: none"
    for kind, indices in sorted(episodes_of.items(), key=lambda item: -len(item[1])):
        yield f"  {kind}: {len(indices):,} (episode {abridged(indices)})"


def _trimmed(decision: Decision) -> str:
    takes = [take for take in decision.kept_takes if not take.is_whole]
    if not takes:
        return "Nothing was trimmed."
    from_starts = sum(take.stretches[0].start for take in takes)
    from_ends = sum(take.episode.length - take.stretches[-1].stop for take in takes)
    fps = decision.source.fps
    return (
        f"Trimmed {from_starts + from_ends:,} frames of waiting from {len(takes):,} of those episodes: "
        f"{from_starts / fps:,.1f} s at their starts, and {from_ends / fps:,.1f} s at their ends."
    )


def _spared_waits(decision: Decision) -> Iterator[str]:
    tasks_of = defaultdict(list)
    for spared in decision.trimming.spared:
        tasks_of[spared.place, spared.reason].append(f'"{one_line(spared.task)}"')
    for (place, reason), tasks in tasks_of.items():
        named = ", ".join(tasks[:NAMED_TASKS])
        if len(tasks) > NAMED_TASKS:
            named += f" and {len(tasks) - NAMED_TASKS:,} more tasks"
        yield f"Kept the wait at the {place} of {named}, because {reason}."


def _cost_of_format(decision: Decision) -> Iterator[str]:
    if decision.format == "v3.0":
        return
    closest = replace(decision, format="v3.0")
    pairs = zip(decision.kept_takes, closest.kept_takes, strict=True)
    extra_frames = [take.length - best.length for take, best in pairs]
    longer = sum(frames > NOTICEABLE_SECONDS * decision.source.fps for frames in extra_frames)
    if longer:
        yield (
            f"{longer:,} episodes keep part of a wait, because {decision.format} can be cut only at a keyframe, and "
            "theirs are far apart. --format=v3.0 can be cut anywhere."
        )


def _advice(decision: Decision) -> str:
    count = int(decision.ranking.smaller_count)
    if not count:
        return "The sound episodes differ too much for a smaller budget to be safe."
    share = count / len(decision.ranked.episodes)
    return f"The sound episodes repeat one another, so a smaller budget should do: --keep={share:.2f}."
