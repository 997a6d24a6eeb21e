"""What `sieve` says of each ranked episode, whatever the budget. Frames and seconds here are those of the source."""

from dataclasses import dataclass, replace

from lerobot_sieve.selection.faults.verdict import Verdict
from lerobot_sieve.selection.like.likeness import Likeness
from lerobot_sieve.selection.ranking.ranking import NO_EPISODE, Ranking
from lerobot_sieve.selection.trimming.trim import Trimming

# Gaps are shares of that between two random episodes of a task. These were chosen by hand.
NEAR_GAP = 0.25
FAR_GAP = 0.7
MIN_WHOLE_SHARE = 0.9  # Of an episode's frames, for a verdict to hold throughout.
MIN_STRETCH_SECONDS = 1.5  # A shorter stretch is named by its start.
MIN_PACE_RATIO = 1.25


@dataclass(frozen=True, kw_only=True)
class Assessment:
    verdict: Verdict | None  # Its wording says when it happens.
    original: int | None  # The index of the episode that it is a copy of.
    words: str  # Its verdict, or else what it is a copy of, or else what it adds.
    is_redundant: bool  # Whether it is sound, but nearly the same as a better episode.

    @property
    def is_sound(self) -> bool:
        return self.verdict is None and self.original is None


def assessments(ranking: Ranking, trimming: Trimming, likeness: Likeness | None) -> list[Assessment]:
    """By position."""
    whole = trimming.whole
    episodes = whole.episodes
    resemblances = None if likeness is None else _resemblances(likeness)
    found = []
    for at, verdict in enumerate(ranking.verdicts()):
        original = None if ranking.originals[at] == at else episodes[ranking.originals[at]].index
        if verdict is not None:
            verdict = _in_source_time(verdict, trimming, at)
            words = verdict.wording
        elif original is not None:
            words = f"is a copy of episode {whole.label(original)}"
        else:
            words = _what_it_adds(ranking, trimming, at) if resemblances is None else "sound"
        if resemblances is not None:
            words += f", and {resemblances[at]}"
        is_redundant = likeness is None and verdict is None and bool(ranking.gaps[at] <= NEAR_GAP)
        found.append(Assessment(verdict=verdict, original=original, words=words, is_redundant=is_redundant))
    return found


def _resemblances(likeness: Likeness) -> list[str]:
    texts = []
    for index, is_own, is_match in zip(likeness.nearest_indices, likeness.is_own, likeness.is_match, strict=True):
        if is_own:
            texts.append(f"is the target's own episode {index}")
        elif is_match:
            texts.append(f"resembles the target's episode {index}")
        else:
            texts.append(f"does not match the target, whose nearest episode is {index}")
    return texts


def _in_source_time(verdict: Verdict, trimming: Trimming, at: int) -> Verdict:
    [stretch] = trimming.takes[at].stretches
    start = stretch.start + verdict.start
    end = min(stretch.start + verdict.end, stretch.stop)
    fps = trimming.whole.fps
    if end - start >= MIN_WHOLE_SHARE * len(stretch):
        when = "throughout"
    elif end - start >= MIN_STRETCH_SECONDS * fps:
        when = f"from {start / fps:.1f} to {end / fps:.1f} s"
    else:
        when = f"at {start / fps:.1f} s"
    return replace(verdict, wording=f"{verdict.wording} ({when})", start=start, end=end)


def _what_it_adds(ranking: Ranking, trimming: Trimming, at: int) -> str:
    nearest = ranking.nearest_better[at, 0]
    if nearest == NO_EPISODE:
        return "sound, and the best example of its kind"
    other = trimming.takes[nearest]
    take = trimming.takes[at]
    label = trimming.whole.label(other.episode.index)
    if ranking.gaps[at] <= NEAR_GAP:
        return f"sound, and nearly the same as episode {label}"
    likeness = "unlike any better episode, even" if ranking.gaps[at] >= FAR_GAP else "a variation on episode"
    seconds = (take.stretches[0].start + ranking.parting_frames[at]) / trimming.whole.fps
    words = f"sound, and {likeness} {label}: their paths differ most at {seconds:.1f} s"
    if take.length >= MIN_PACE_RATIO * other.length:
        return f"{words}, and it is slower"
    if other.length >= MIN_PACE_RATIO * take.length:
        return f"{words}, and it is quicker"
    return words
